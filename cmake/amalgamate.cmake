# Script: concatenates the public headers into OUT/vkpool.h, and SOURCES (relative to ROOT/src) into OUT/vkpool.c.
# C text contains semicolons and brackets, so the text is always quoted and never handled as a list.
cmake_minimum_required(VERSION 4.4)

# Appends `file` to `output`, with each project #include replaced by the header's text. Each file is
# appended at most once.
function(append_expanded output file)
    get_property(is_appended GLOBAL PROPERTY "appended ${file}")
    if(is_appended)
        return()
    endif()
    set_property(GLOBAL PROPERTY "appended ${file}" TRUE)

    cmake_path(GET file PARENT_PATH directory)
    file(RELATIVE_PATH name "${ROOT}" "${file}")
    file(READ "${file}" text)
    string(PREPEND text "\n\n/* ---- ${name} ---- */\n\n")
    while(text MATCHES "\n#include (\"([^\"]+)\"|<(vkpool/[^>]+)>)[^\n]*")
        set(line "${CMAKE_MATCH_0}")
        set(included "${CMAKE_MATCH_2}${CMAKE_MATCH_3}")
        string(FIND "${text}" "${line}" start)
        string(LENGTH "${line}" length)
        math(EXPR end "${start} + ${length}")
        string(SUBSTRING "${text}" 0 ${start} before)
        string(SUBSTRING "${text}" ${end} -1 text)
        file(APPEND "${output}" "${before}")

        unset(path)
        find_file(path "${included}" PATHS "${directory}" "${ROOT}/src" "${ROOT}/include"
            NO_DEFAULT_PATH NO_CACHE REQUIRED)
        cmake_path(NORMAL_PATH path)
        append_expanded("${output}" "${path}")
    endwhile()
    file(APPEND "${output}" "${text}")
endfunction()

file(READ "${ROOT}/LICENSE" licence)
set(banner "/* vkpool ${VERSION}, generated from its sources. Do not edit.\n\n${licence}*/")

file(WRITE "${OUT}/vkpool.h" "${banner}")
file(GLOB headers "${ROOT}/include/vkpool/*.h")
foreach(header IN LISTS headers)
    append_expanded("${OUT}/vkpool.h" "${header}")
endforeach()

# thread.c's feature test macro must precede every system header. thread.c itself comes last, because its
# <windows.h> defines macros that collide with common identifiers.
file(WRITE "${OUT}/vkpool.c" "${banner}

#if defined(__linux__) && !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE
#endif

#include \"vkpool.h\"")
list(REMOVE_ITEM SOURCES base/thread.c)
foreach(source IN LISTS SOURCES ITEMS base/thread.c)
    append_expanded("${OUT}/vkpool.c" "${ROOT}/src/${source}")
endforeach()
