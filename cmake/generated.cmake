# Targets that generate files from the sources: the amalgamation and the API reference.

get_target_property(sources vkpool SOURCES)
list(FILTER sources INCLUDE REGEX "\\.c$")
file(GLOB_RECURSE inputs include/*.h src/*.[ch])
set(VKPOOL_AMALGAMATION ${PROJECT_BINARY_DIR}/amalgamation)
add_custom_command(
    OUTPUT ${VKPOOL_AMALGAMATION}/vkpool.h ${VKPOOL_AMALGAMATION}/vkpool.c
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DOUT=${VKPOOL_AMALGAMATION}
        -DVERSION=${PROJECT_VERSION} "-DSOURCES=${sources}" -P ${CMAKE_CURRENT_LIST_DIR}/amalgamate.cmake
    DEPENDS ${inputs} LICENSE ${CMAKE_CURRENT_LIST_DIR}/amalgamate.cmake
    COMMENT "Generating the amalgamation, vkpool.h and vkpool.c"
    VERBATIM)
add_custom_target(amalgamation ALL DEPENDS ${VKPOOL_AMALGAMATION}/vkpool.c)

add_custom_target(reference
    COMMAND ${CMAKE_COMMAND} -E env VKPOOL_VERSION=${PROJECT_VERSION} VKPOOL_OUT=${PROJECT_BINARY_DIR}
        doxygen cmake/Doxyfile
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    VERBATIM)
