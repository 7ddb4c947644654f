/* The grammar of a trace's lines as tables, and the parser that follows them. */
#include "syntax.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <stddef.h>
#include <string.h>

constexpr size_t QUOTED_BYTES = 40; /* of an invalid token, in an error message */

typedef enum value_type {
    NUMBER,       /* 0 to `max_value` */
    POSITIVE,     /* 1 to `max_value` */
    POWER_OF_TWO, /* up to `max_value` */
    CHOICE,       /* the index of one of the tokens in `choices` */
    NAME
} value_type;

typedef struct field {
    const char *key;
    size_t offset; /* in trace_record */
    value_type type;
    uint64_t max_value;
    const char *choices;
} field;

/* A line consists of `keyword`, the first `positional_count` fields in order, then any other fields as
 * KEY=VALUE. */
typedef struct line_syntax {
    const char *keyword;
    uint32_t since_version;
    trace_line_kind kind;
    trace_op op;
    uint32_t positional_count;
    const field *fields;        /* terminated by a null key */
    const field *shared_fields; /* additional keys, shared with other keywords */
} line_syntax;

/* clang-format off */
#define OFFSET_OF(member) offsetof(trace_record, member)
#define UINT64_FIELD(key, member) {key, OFFSET_OF(member), NUMBER, UINT64_MAX, nullptr}
#define UINT32_FIELD(key, member) {key, OFFSET_OF(member), NUMBER, UINT32_MAX, nullptr}
#define BOUNDED_FIELD(key, member, max_value) {key, OFFSET_OF(member), NUMBER, max_value, nullptr}
#define POSITIVE_FIELD(key, member) {key, OFFSET_OF(member), POSITIVE, UINT64_MAX, nullptr}
#define POWER_OF_TWO_FIELD(key, member) {key, OFFSET_OF(member), POWER_OF_TWO, UINT64_MAX, nullptr}
#define CHOICE_FIELD(key, member, choices) {key, OFFSET_OF(member), CHOICE, 0, choices}
#define NAME_FIELD(key, member) {key, OFFSET_OF(member), NAME, 0, nullptr}
#define END_OF_FIELDS {nullptr, 0, NUMBER, 0, nullptr}

/* A choice's value is its index in the list, unless the suffix "=N" overrides it. */
#define ACCESSES "g u d r m t"
#define KINDS "u b o l=1"
#define FITS "default best first"
#define MERGES "default immediate deferred on-demand"

static const field no_fields[] = {END_OF_FIELDS};
static const field id_fields[] = {UINT64_FIELD("ID", event.id), END_OF_FIELDS};
static const field alloc_fields[] = {
    UINT64_FIELD("ID", event.id),
    POSITIVE_FIELD("SIZE", event.request.size),
    POWER_OF_TWO_FIELD("ALIGNMENT", event.request.alignment),
    CHOICE_FIELD("KIND", event.request.kind, KINDS),
    CHOICE_FIELD("ACCESS", event.request.access, ACCESSES),
    POSITIVE_FIELD("arena", event.arena_id),
    CHOICE_FIELD("dedicated", event.request.dedication, "no preferred required"),
    END_OF_FIELDS};
static const field slice_fields[] = {
    UINT64_FIELD("ID", event.id),
    POSITIVE_FIELD("SIZE", event.request.size),
    UINT64_FIELD("STRIDE", event.request.stride),
    UINT32_FIELD("USAGE", event.request.usage),
    CHOICE_FIELD("ACCESS", event.request.access, ACCESSES),
    END_OF_FIELDS};
static const field request_fields[] = {
    UINT32_FIELD("types", event.request.type_bits),
    POSITIVE_FIELD("block", event.request.block),
    UINT64_FIELD("offset", event.request.offset),
    NAME_FIELD("name", event.name),
    UINT32_FIELD("flags", event.request.flags),
    UINT32_FIELD("required", event.request.required_flags),
    UINT32_FIELD("preferred", event.request.preferred_flags),
    UINT32_FIELD("among", event.request.memory_type_bits),
    BOUNDED_FIELD("priority_class", event.request.priority_class, 5),
    BOUNDED_FIELD("failed", event.request.failed, 1),
    END_OF_FIELDS};
static const field rename_fields[] = {UINT64_FIELD("ID", event.id), NAME_FIELD("name", event.name), END_OF_FIELDS};
static const field frame_fields[] = {
    POSITIVE_FIELD("FRAME", event.frame.number), UINT64_FIELD("COMPLETED", event.frame.completed), END_OF_FIELDS};
static const field trim_fields[] = {POSITIVE_FIELD("arena", event.arena_id), END_OF_FIELDS};
static const field arena_id_fields[] = {POSITIVE_FIELD("ARENA", event.arena_id), END_OF_FIELDS};
static const field arena_fields[] = {
    POSITIVE_FIELD("ARENA", event.arena_id),
    CHOICE_FIELD("ACCESS", event.arena_desc.access, ACCESSES),
    NAME_FIELD("name", event.name),
    UINT32_FIELD("flags", event.arena_desc.flags),
    UINT32_FIELD("among", event.arena_desc.memory_type_bits),
    UINT64_FIELD("block_bytes", event.arena_desc.block_bytes),
    UINT64_FIELD("min_bytes", event.arena_desc.min_bytes),
    UINT64_FIELD("max_bytes", event.arena_desc.max_bytes),
    CHOICE_FIELD("fit", event.arena_desc.policy.fit, FITS),
    CHOICE_FIELD("merge", event.arena_desc.policy.merge, MERGES),
    UINT32_FIELD("merge_threshold", event.arena_desc.policy.merge_threshold),
    POWER_OF_TWO_FIELD("min_alignment", event.arena_desc.policy.min_alignment),
    END_OF_FIELDS};
static const field budget_fields[] = {
    BOUNDED_FIELD("HEAP", event.driver.heap, TRACE_MAX_HEAPS - 1),
    UINT64_FIELD("BYTES", event.driver.bytes),
    UINT64_FIELD("OTHERS", event.driver.other_usage_bytes),
    END_OF_FIELDS};
static const field driver_failure_fields[] = {
    BOUNDED_FIELD("HEAP", event.driver.heap, TRACE_MAX_HEAPS - 1),
    POSITIVE_FIELD("COUNT", event.driver.count),
    END_OF_FIELDS};
static const field device_fields[] = {
    NAME_FIELD("name", device.name),
    CHOICE_FIELD("type", device.device_type, "other integrated discrete virtual cpu"),
    POSITIVE_FIELD("granularity", device.granularity),
    POWER_OF_TWO_FIELD("atom", device.atom_bytes),
    UINT32_FIELD("max_count", device.max_allocation_count),
    UINT64_FIELD("max_bytes", device.max_allocation_bytes),
    UINT64_FIELD("max_buffer_bytes", device.max_buffer_bytes),
    POWER_OF_TWO_FIELD("uniform_alignment", device.uniform_alignment),
    POWER_OF_TWO_FIELD("storage_alignment", device.storage_alignment),
    POWER_OF_TWO_FIELD("texel_alignment", device.texel_alignment),
    END_OF_FIELDS};
static const field heap_fields[] = {
    UINT64_FIELD("SIZE", heap.size),
    UINT32_FIELD("FLAGS", heap.flags),
    UINT64_FIELD("cap", heap.cap_bytes),
    END_OF_FIELDS};
static const field type_fields[] = {
    BOUNDED_FIELD("HEAP", type.heap, TRACE_MAX_HEAPS - 1), UINT32_FIELD("FLAGS", type.flags), END_OF_FIELDS};
static const field pool_fields[] = {
    UINT32_FIELD("enabled", pool.enabled),
    UINT32_FIELD("debug", pool.debug),
    UINT64_FIELD("min_block_bytes", pool.min_block_bytes),
    UINT64_FIELD("max_block_bytes", pool.max_block_bytes),
    UINT64_FIELD("max_idle_bytes", pool.max_idle_bytes),
    CHOICE_FIELD("fit", pool.policy.fit, FITS),
    CHOICE_FIELD("merge", pool.policy.merge, MERGES),
    UINT32_FIELD("merge_threshold", pool.policy.merge_threshold),
    POWER_OF_TWO_FIELD("min_alignment", pool.policy.min_alignment),
    END_OF_FIELDS};

/* Ordered by frequency. If a keyword has two entries, the newer version is first. */
static const line_syntax line_syntaxes[] = {
    {"a",       1, TRACE_LINE_EVENT,  TRACE_ALLOC,          5, alloc_fields,          request_fields},
    {"f",       1, TRACE_LINE_EVENT,  TRACE_FREE,           1, id_fields,             no_fields},
    {"n",       2, TRACE_LINE_EVENT,  TRACE_FRAME,          2, frame_fields,          no_fields},
    {"n",       1, TRACE_LINE_EVENT,  TRACE_FRAME,          0, no_fields,             no_fields},
    {"l",       2, TRACE_LINE_EVENT,  TRACE_FREE_LATER,     1, id_fields,             no_fields},
    {"s",       2, TRACE_LINE_EVENT,  TRACE_SLICE,          5, slice_fields,          request_fields},
    {"rename",  2, TRACE_LINE_EVENT,  TRACE_RENAME,         1, rename_fields,         no_fields},
    {"trim",    2, TRACE_LINE_EVENT,  TRACE_TRIM,           0, trim_fields,           no_fields},
    {"arena",   2, TRACE_LINE_EVENT,  TRACE_ARENA_CREATE,   2, arena_fields,          no_fields},
    {"reset",   2, TRACE_LINE_EVENT,  TRACE_ARENA_RESET,    1, arena_id_fields,       no_fields},
    {"destroy", 2, TRACE_LINE_EVENT,  TRACE_ARENA_DESTROY,  1, arena_id_fields,       no_fields},
    {"move",    2, TRACE_LINE_EVENT,  TRACE_MOVE,           1, id_fields,             no_fields},
    {"maintenance", 2, TRACE_LINE_EVENT, TRACE_MAINTENANCE,  0, no_fields,             no_fields},
    {"budget",  2, TRACE_LINE_EVENT,  TRACE_BUDGET,         3, budget_fields,         no_fields},
    {"refuse",  2, TRACE_LINE_EVENT,  TRACE_DRIVER_FAILURE, 2, driver_failure_fields, no_fields},
    {"device",  2, TRACE_LINE_DEVICE, TRACE_ALLOC,          0, device_fields,         no_fields},
    {"heap",    2, TRACE_LINE_HEAP,   TRACE_ALLOC,          2, heap_fields,           no_fields},
    {"type",    2, TRACE_LINE_TYPE,   TRACE_ALLOC,          2, type_fields,           no_fields},
    {"pool",    2, TRACE_LINE_POOL,   TRACE_ALLOC,          0, pool_fields,           no_fields},
    {"end",     2, TRACE_LINE_END,    TRACE_ALLOC,          0, no_fields,             no_fields},
};
/* clang-format on */

static bool is_space(char c)
{
    return c == ' ' || c == '\t';
}

static int to_lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

bool trace_is_blank(const char *line)
{
    return !line[strspn(line, " \t")];
}

/* NUL-terminates the next token and advances `*cursor` past it. Returns nullptr at the end of the line or at
 * a comment. */
static char *read_token(char **cursor)
{
    char *position = *cursor;
    while (is_space(*position))
        position++;
    if (!*position || *position == '#')
        return nullptr;
    char *token = position;
    while (*position && !is_space(*position))
        position++;
    if (*position)
        *position++ = 0;
    *cursor = position;
    return token;
}

/* If the lowercase `text` starts with `token`, ignoring case, returns the rest of `text`. Otherwise returns
 * nullptr. */
static const char *skip_prefix(const char *text, const char *token)
{
    for (; *token; token++, text++)
        if (to_lower(*token) != *text)
            return nullptr;
    return text;
}

static bool equals_ignoring_case(const char *token, const char *expected)
{
    const char *rest = skip_prefix(expected, token);
    return rest && !*rest;
}

/* Writes `SUBJECT "TOKEN" REASON` to `cause` and returns false. The token comes from the file, so
 * non-printable bytes are replaced. */
static bool reject_token(char *cause, const char *subject, const char *token, const char *reason)
{
    char quoted[QUOTED_BYTES + 1];
    size_t length = 0;
    for (; token[length] && length < QUOTED_BYTES; length++)
        quoted[length] = (char)(token[length] >= ' ' && token[length] <= '~' ? token[length] : '?');
    quoted[length] = 0;
    (void)snprintf(cause, TRACE_CAUSE_BYTES, "%s \"%s%s\" %s", subject, quoted, token[length] ? "..." : "",
                   reason);
    return false;
}

/* Returns 16 if `c` is not a hexadecimal digit. */
static unsigned get_digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return (unsigned)(c - '0');
    return to_lower(c) >= 'a' && to_lower(c) <= 'f' ? (unsigned)(to_lower(c) - 'a' + 10) : 16;
}

static bool parse_number(const field *syntax, const char *token, uint64_t *out, char *cause)
{
    bool hex = token[0] == '0' && to_lower(token[1]) == 'x';
    unsigned base = hex ? 16 : 10;
    uint64_t value = 0;
    const char *position = hex ? token + 2 : token;
    do {
        unsigned digit = get_digit_value(*position);
        if (digit >= base)
            return reject_token(cause, syntax->key, token, "is not a decimal or hexadecimal integer");
        if (ckd_mul(&value, value, base) || ckd_add(&value, value, digit))
            return reject_token(cause, syntax->key, token, "does not fit in 64 bits");
    } while (*++position);

    if (value > syntax->max_value) {
        char reason[48];
        (void)snprintf(reason, sizeof reason, "exceeds %" PRIu64, syntax->max_value);
        return reject_token(cause, syntax->key, token, reason);
    }
    if (syntax->type != NUMBER && !value)
        return reject_token(cause, syntax->key, token, "must be at least 1");
    if (syntax->type == POWER_OF_TWO && (value & (value - 1)))
        return reject_token(cause, syntax->key, token, "is not a power of two");
    *out = value;
    return true;
}

static bool parse_choice(const field *syntax, const char *token, uint64_t *out, char *cause)
{
    const char *choice = syntax->choices;
    for (uint64_t index = 0; *choice; index++) {
        const char *rest = skip_prefix(choice, token);
        if (rest && !strchr(token, '=') && (!*rest || *rest == ' ' || *rest == '=')) {
            *out = *rest == '=' ? get_digit_value(rest[1]) : index;
            return true;
        }
        choice += strcspn(choice, " ");
        choice += strspn(choice, " ");
    }
    char reason[80];
    (void)snprintf(reason, sizeof reason, "is not one of: %.*s", (int)strcspn(syntax->choices, "="),
                   syntax->choices);
    return reject_token(cause, syntax->key, token, reason);
}

static bool parse_name(char *token, const char **out, char *cause)
{
    char *to = token;
    for (const char *from = token; *from; from++) {
        if (*from != '%') {
            *to++ = *from;
            continue;
        }
        unsigned high = get_digit_value(from[1]);
        unsigned low = high < 16 ? get_digit_value(from[2]) : 16;
        if (low >= 16 || !(high | low))
            return reject_token(cause, "in a name,", from, "does not start with an escape from %01 to %FF");
        *to++ = (char)(high * 16 + low);
        from += 2;
    }
    *to = 0;
    if (to - token > TRACE_MAX_NAME_BYTES)
        return reject_token(cause, "name", token, "is longer than the limit of 1024 bytes");
    *out = *token ? token : nullptr;
    return true;
}

static bool parse_value(const field *syntax, char *token, trace_record *out, char *cause)
{
    void *member = (char *)out + syntax->offset;
    if (syntax->type == NAME)
        return parse_name(token, member, cause);
    if (syntax->type == CHOICE)
        return parse_choice(syntax, token, member, cause);
    return parse_number(syntax, token, member, cause);
}

/* `*index` is incremented for each skipped field, which gives each key of a line a unique index. */
static const field *find_key(const field *fields, const char *key, unsigned *index)
{
    for (; fields->key; fields++, ++*index)
        if (equals_ignoring_case(key, fields->key))
            return fields;
    return nullptr;
}

static bool parse_keys(const line_syntax *syntax, char *cursor, uint32_t version, trace_record *out,
                       char *cause)
{
    uint32_t seen = 0;
    for (char *token = read_token(&cursor); token; token = read_token(&cursor)) {
        char *value = strchr(token, '=');
        if (!value || version < 2)
            return reject_token(cause, "the token", token, "is unexpected on this line");
        *value++ = 0;
        unsigned index = 0;
        const field *key = find_key(syntax->fields + syntax->positional_count, token, &index);
        if (!key)
            key = find_key(syntax->shared_fields, token, &index);
        if (!key)
            return reject_token(cause, "the key", token, "is not valid on this line");
        if (seen & (1u << index))
            return reject_token(cause, "the key", token, "is given twice");
        seen |= 1u << index;
        if (!*value && key->type != NAME)
            return reject_token(cause, "the key", token, "has no value");
        if (!parse_value(key, value, out, cause))
            return false;
    }
    return true;
}

bool trace_parse_line(char *line, uint32_t version, trace_line_kind *kind, trace_record *out, char *cause)
{
    const char *keyword = read_token(&line);
    *kind = TRACE_LINE_BLANK;
    if (!keyword)
        return true;

    const line_syntax *syntax = line_syntaxes;
    while (syntax->since_version > version || !equals_ignoring_case(keyword, syntax->keyword))
        if (++syntax == line_syntaxes + sizeof line_syntaxes / sizeof *line_syntaxes)
            return reject_token(cause, "the keyword", keyword, "is unknown in this format version");

    memset(out, 0, sizeof *out);
    *kind = syntax->kind;
    if (syntax->kind == TRACE_LINE_EVENT)
        out->event.op = syntax->op;
    for (uint32_t i = 0; i < syntax->positional_count; i++) {
        char *token = read_token(&line);
        if (!token) {
            (void)snprintf(cause, TRACE_CAUSE_BYTES, "%s is missing", syntax->fields[i].key);
            return false;
        }
        if (!parse_value(&syntax->fields[i], token, out, cause))
            return false;
    }
    return parse_keys(syntax, line, version, out, cause);
}

bool trace_parse_first_line(char *line, uint32_t *version, char *cause)
{
    static const field version_field = {"the format version", 0, POSITIVE, UINT32_MAX, nullptr};
    line += strspn(line, " \t");
    const char *magic = *line++ == '#' ? read_token(&line) : nullptr;
    const char *token = magic && equals_ignoring_case(magic, "vkpool-trace") ? read_token(&line) : nullptr;
    if (!token) {
        (void)snprintf(cause, TRACE_CAUSE_BYTES,
                       "not a trace: it must start with \"# vkpool-trace VERSION\"");
        return false;
    }
    uint64_t number = 0;
    if (!parse_number(&version_field, token, &number, cause))
        return false;
    if (number > TRACE_VERSION) {
        (void)snprintf(cause, TRACE_CAUSE_BYTES,
                       "format version %" PRIu64 " is newer than this program, which reads up to %d", number,
                       TRACE_VERSION);
        return false;
    }
    *version = (uint32_t)number;
    return true;
}
