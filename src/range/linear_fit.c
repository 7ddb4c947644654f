#include "range/linear_fit.h"

vkpool_range_location vkpool_linear_fit_find(const vkpool_linear_fit *fit, const vkpool_engine *engine,
                                             vkpool_node *sentinel, const vkpool_range_request *request,
                                             bool upper)
{
    vkpool_node *top = fit->upper ? fit->upper : sentinel;
    if (upper)
        return vkpool_engine_fit_at_hole_end(engine, top, request);
    vkpool_range_location location = {};
    if (fit->lower)
        location = vkpool_engine_fit_in_hole(engine, fit->lower->next, request);
    if (!location.owner) /* a queue wraps around */
        location = vkpool_engine_fit_in_hole(engine, sentinel->next, request);
    return location.owner ? location : vkpool_engine_fit_in_hole(engine, top, request);
}

void vkpool_linear_fit_remove(vkpool_linear_fit *fit, const vkpool_node *node)
{
    if (node == fit->lower)
        fit->lower = vkpool_node_is_sentinel(node->prev) ? nullptr : node->prev;
    if (node == fit->upper)
        fit->upper = vkpool_node_is_sentinel(node->next) ? nullptr : node->next;
}
