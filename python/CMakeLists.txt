# Puts the library into the wheel, or else makes the package usable from the build folder.
if(SKBUILD)
  # A wheel cannot hold the links of a versioned name.
  set_property(TARGET checkmill_shared PROPERTY VERSION)
  set_property(TARGET checkmill_shared PROPERTY SOVERSION)
  install(TARGETS checkmill_shared LIBRARY DESTINATION checkmill)
  if(TARGET checkmill)
    set_target_properties(checkmill PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS checkmill RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR})
  endif()
  return()
endif()

if(WIN32) # scripts/package makes its wheel.
  return()
endif()

# With this folder of the build on PYTHONPATH, the package works without being installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/checkmill)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS checkmill/*.py)
foreach(target IN LISTS modules ITEMS ${PROJECT_BINARY_DIR}/libcheckmill${CMAKE_SHARED_LIBRARY_SUFFIX})
  get_filename_component(name ${target} NAME)
  file(CREATE_LINK ${target} ${package}/${name} SYMBOLIC)
endforeach()
