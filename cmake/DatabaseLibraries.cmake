# Finds SQLite and Jansson, which collections and the command use, and describes them in the target
# checkmill_database. A library without them has calls for collections that only say so.
add_library(checkmill_database INTERFACE)
set(has_collections OFF)
set(database_libraries "")  # for CMake's targets
set(database_link_flags "") # for pkg-config

find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
find_package(SQLite3 QUIET)

# The installed library must still find these two if they are outside the system's folders, as in a
# conda environment. Otherwise none of it could be loaded.
if(NOT DEFINED CMAKE_INSTALL_RPATH_USE_LINK_PATH)
  set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
endif()

if(CHECKMILL_COLLECTIONS)
  if(JANSSON_INCLUDE_DIR AND JANSSON_LIBRARY AND SQLite3_VERSION VERSION_GREATER_EQUAL 3.35)
    set(has_collections ON)
    set(database_libraries ${SQLite3_LIBRARIES} ${JANSSON_LIBRARY})
    target_include_directories(checkmill_database SYSTEM INTERFACE
      ${SQLite3_INCLUDE_DIRS} ${JANSSON_INCLUDE_DIR})
    foreach(library IN LISTS database_libraries)
      get_filename_component(folder ${library} DIRECTORY)
      if(NOT folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
        string(APPEND database_link_flags " -L${folder}")
      endif()
    endforeach()
    string(APPEND database_link_flags " -lsqlite3 -ljansson")
  else()
    message(WARNING "SQLite 3.35 or later, or Jansson, was not found, so this build has no "
      "collections. Run scripts/setup, or install libsqlite3-dev libjansson-dev (Debian, Ubuntu), "
      "sqlite-devel jansson-devel (Fedora) or jansson (Homebrew). -DCHECKMILL_COLLECTIONS=OFF "
      "silences this.")
  endif()
endif()
