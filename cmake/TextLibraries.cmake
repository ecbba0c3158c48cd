# Finds the libraries that reading samples uses, and describes them in the target checkmill_text.
#
# iconv is part of the C library, except on macOS. utf8proc compares the names of columns. A build
# without it compares letters beyond ASCII byte for byte, and says so when a name is not found.
add_library(checkmill_text INTERFACE)
set(text_libraries "")   # for CMake's targets
set(text_link_flags "")  # for pkg-config

if(APPLE)
  list(APPEND text_libraries iconv)
  string(APPEND text_link_flags " -liconv")
endif()

if(CHECKMILL_UTF8PROC)
  find_path(UTF8PROC_INCLUDE_DIR utf8proc.h)
  find_library(UTF8PROC_LIBRARY utf8proc)
  if(UTF8PROC_INCLUDE_DIR AND UTF8PROC_LIBRARY)
    target_include_directories(checkmill_text SYSTEM INTERFACE ${UTF8PROC_INCLUDE_DIR})
    target_compile_definitions(checkmill_text INTERFACE HAVE_UTF8PROC)
    list(APPEND text_libraries ${UTF8PROC_LIBRARY})
    get_filename_component(utf8proc_folder ${UTF8PROC_LIBRARY} DIRECTORY)
    if(NOT utf8proc_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
      string(APPEND text_link_flags " -L${utf8proc_folder}")
    endif()
    string(APPEND text_link_flags " -lutf8proc")
  else()
    message(WARNING "utf8proc was not found, so the names of columns will match in any case only "
      "if they are ASCII. Run scripts/setup, or install libutf8proc-dev (Debian, Ubuntu), "
      "utf8proc-devel (Fedora) or utf8proc (Homebrew). -DCHECKMILL_UTF8PROC=OFF silences this.")
  endif()
endif()

# zlib and libsndfile are loaded when a file needs them, so the build needs only their headers.
function(find_file_library name header what packages)
  if(NOT CHECKMILL_${name})
    return()
  endif()
  find_path(${name}_INCLUDE_DIR ${header})
  if(${name}_INCLUDE_DIR)
    target_include_directories(checkmill_text SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
    target_compile_definitions(checkmill_text INTERFACE HAVE_${name})
  else()
    message(WARNING "${header} was not found, so ${what} files will be refused. Run scripts/setup, "
      "or install ${packages}. -DCHECKMILL_${name}=OFF silences this.")
  endif()
endfunction()
find_file_library(ZLIB zlib.h gzip "zlib1g-dev (Debian, Ubuntu) or zlib-devel (Fedora)")
find_file_library(SNDFILE sndfile.h WAV
  "libsndfile1-dev (Debian, Ubuntu), libsndfile-devel (Fedora) or libsndfile (Homebrew)")

target_link_libraries(checkmill_text INTERFACE ${text_libraries})
