/* The planner that compacts ranges towards the start of the first span. */
#ifndef VKPOOL_DEFRAG_PLAN_COMPACTION_H
#define VKPOOL_DEFRAG_PLAN_COMPACTION_H

#include "defrag/move_planner.h"

/* Starts the planner, which replaces the snapshot's steps. It can also be another algorithm's last phase. */
void vkpool_start_compaction(vkpool_move_planner *planner);

#endif
