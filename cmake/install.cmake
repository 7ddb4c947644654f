# The install rules and the packages. No installed file contains an absolute path, so the prefix is relocatable.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS vkpool EXPORT vkpoolTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/vkpool TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/vkpool)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vkpool)
write_basic_package_version_file(vkpoolConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT vkpoolTargets NAMESPACE vkpool:: DESTINATION ${package_dir})
install(FILES cmake/vkpoolConfig.cmake cmake/vulkan_headers.cmake ${PROJECT_BINARY_DIR}/vkpoolConfigVersion.cmake
    DESTINATION ${package_dir})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
if(NOT WIN32)
    set(thread_flag -pthread)
endif()
configure_file(cmake/vkpool.pc.in vkpool.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vkpool.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET vkpool_tool)
    if(BUILD_SHARED_LIBS)
        file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
        set_target_properties(vkpool_tool PROPERTIES
            INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${lib_from_bin}")
    endif()
    install(TARGETS vkpool_tool)
endif()

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_VERBATIM_VARIABLES ON)
    set(CPACK_PACKAGE_VENDOR "the vkpool authors")
    set(CPACK_PACKAGE_CONTACT "the vkpool authors")
    set(CPACK_PACKAGE_DESCRIPTION "A C library that suballocates Vulkan device memory, and the vkpool command.")
    set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
    set(CPACK_GENERATOR TGZ)
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS libvulkan-dev)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

    set(CPACK_SOURCE_GENERATOR TGZ)
    set(CPACK_SOURCE_PACKAGE_FILE_NAME vkpool-${PROJECT_VERSION})
    # The patterns match absolute paths, and the checkout may itself be under a directory named build.
    string(REGEX REPLACE "[][+.*?()^$|\\]" "\\\\\\0" source_dir "${PROJECT_SOURCE_DIR}")
    string(REGEX REPLACE "[][+.*?()^$|\\]" "\\\\\\0" binary_dir "${PROJECT_BINARY_DIR}")
    set(CPACK_SOURCE_IGNORE_FILES
        "^${source_dir}/(\\.git|\\.cache|build|build-[^/]*|CMakeUserPresets\\.json)(/|$)" "^${binary_dir}/")
    include(CPack)
endif()
