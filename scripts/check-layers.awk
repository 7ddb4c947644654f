# Reports the layer violations and cycles in the dependency records that check-layers collects.

function get_layer(path) {
    if (path !~ /\//)
        return "."
    return substr(path, 1, index(path, "/") - 1)
}

function is_upward(from, to) {
    return (get_layer(from) in layer_index) && (get_layer(to) in layer_index) &&
        layer_index[get_layer(to)] > layer_index[get_layer(from)]
}

function report_violation(message) {
    print message
    violation_count++
}

# Sets reachable[origin, F] for every file F that `file` references, directly or transitively.
function mark_reachable(origin, file,    i) {
    for (i = 1; i <= file_count; i++) {
        if (((file, files[i]) in edge_symbols) && !((origin, files[i]) in reachable)) {
            reachable[origin, files[i]] = 1
            mark_reachable(origin, files[i])
        }
    }
}

BEGIN {
    layer_count = split(layers, layer_names)
    for (i = 1; i <= layer_count; i++)
        layer_index[layer_names[i]] = i
}

$1 == "file" {
    files[++file_count] = $2
    if (!(get_layer($2) in layer_index))
        report_violation($2 ": directory " get_layer($2) " is not in the layer list of scripts/check-layers")
}

$1 == "include" && is_upward($2, $3) {
    report_violation($2 ": includes " $3 ", which is in a higher layer")
}

$1 == "define" {
    defining_file[$3] = $2
}

$1 == "reference" {
    reference_file[++reference_count] = $2
    reference_symbol[reference_count] = $3
}

END {
    for (i = 1; i <= reference_count; i++) {
        if (reference_symbol[i] in defining_file) {
            edge = reference_file[i] SUBSEP defining_file[reference_symbol[i]]
            edge_symbols[edge] = edge_symbols[edge] " " reference_symbol[i]
        }
    }
    for (i = 1; i <= file_count; i++)
        mark_reachable(files[i], files[i])

    for (i = 1; i <= file_count; i++) {
        for (j = 1; j <= file_count; j++) {
            from = files[i]
            to = files[j]
            if (!((from, to) in edge_symbols))
                continue
            if (is_upward(from, to))
                report_violation(from ": references " to ", which is in a higher layer:" edge_symbols[from, to])
            # A cycle across layers contains an upward reference, which is reported above.
            else if (((to, from) in reachable) && get_layer(from) == get_layer(to))
                report_violation(from ": references " to " in a cycle:" edge_symbols[from, to])
        }
    }
    if (file_count == 0)
        report_violation("the source directory contains no .c or .h files")
    printf "layers: %d files, %d violations\n", file_count, violation_count
    exit (violation_count > 0)
}
