# An x86-64 host runs 32-bit programs natively, so the emulator is just `env`.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR i686)
set(CMAKE_C_COMPILER_TARGET i686-linux-gnu)
set(CMAKE_CROSSCOMPILING_EMULATOR env)
set(platform x86)
include(${CMAKE_CURRENT_LIST_DIR}/common.cmake)
