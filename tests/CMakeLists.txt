# support/ holds the fixture. Each directory of src/ has a directory of tests, in which TOPIC_test.c is the CTest
# test DIRECTORY_TOPIC. A topic that ends in _gpu runs on a real Vulkan driver.
add_subdirectory(support)
foreach(layer IN ITEMS base range device sync heap alloc resource stream defrag alias inspect)
    add_subdirectory(${layer})
endforeach()

add_subdirectory(model)
add_subdirectory(sim)
add_subdirectory(trace)
add_subdirectory(tool)
add_subdirectory(samples)
add_subdirectory(consumers)
add_subdirectory(docs)
add_subdirectory(scripts)
