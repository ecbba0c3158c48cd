# The toolchain for x86-64 Windows: Debian's MinGW-w64 gcc, with the libraries that
# scripts/windows-libraries gathers. Programs run under Wine.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-win32)
set(CMAKE_RC_COMPILER x86_64-w64-mingw32-windres)

get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../.. ABSOLUTE)
set(CMAKE_CROSSCOMPILING_EMULATOR ${root}/scripts/wine)
set(CMAKE_FIND_ROOT_PATH ${root}/.deps/windows)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)

# Debian's compiler uses msvcrt.dll by default, whose printf and strtod do not round correctly.
# These flags select the Universal C Runtime, which is part of Windows 10, and which Python and
# conda-forge's libraries use too.
set(CMAKE_C_FLAGS_INIT "-D_UCRT -D__MSVCRT_VERSION__=0xE00")
set(CMAKE_EXE_LINKER_FLAGS_INIT -specs=${CMAKE_CURRENT_LIST_DIR}/ucrt.specs)
set(CMAKE_SHARED_LINKER_FLAGS_INIT ${CMAKE_EXE_LINKER_FLAGS_INIT})

# Code for a GPU is the same on every system, so the portable build's compiler and headers are used.
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES ${root}/.deps/portable-runtimes/include)
set(NVCC ${root}/.deps/portable/bin/nvcc)
set(WGPU_INCLUDE_DIR ${root}/.deps/portable-runtimes/include)
set(VULKAN_INCLUDE_DIR ${root}/.deps/portable-runtimes/include)
