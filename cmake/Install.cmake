# Defines the files that `cmake --install` and CPack install. The installed tree may be moved to
# another prefix.
include(CMakePackageConfigHelpers)

# Give the folders the same permissions whatever the user's umask is.
set(CMAKE_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

# There are two components: `library`, and `command`, which includes the manual.
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
install(TARGETS checkmill_shared checkmill_static EXPORT checkmill
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC RENAME copyright) # Debian requires this name.

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/checkmill)
install(EXPORT checkmill NAMESPACE checkmill:: FILE checkmillTargets.cmake
        DESTINATION ${package_folder})
write_basic_package_version_file(package/checkmillConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/checkmillConfig.cmake ${PROJECT_BINARY_DIR}/package/checkmillConfigVersion.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH prefix_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_PREFIX})
list(TRANSFORM CMAKE_DL_LIBS PREPEND -l OUTPUT_VARIABLE dl_flags)
configure_file(cmake/checkmill.pc.in package/checkmill.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/checkmill.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME command)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
foreach(program checkmill checkmill-mpi)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program})
  endif()
endforeach()
if(TARGET checkmill_manual)
  set(made ${PROJECT_BINARY_DIR}/cli/checkmill)
  set(data ${CMAKE_INSTALL_DATADIR})
  set(zsh_functions site-functions)
  if(CMAKE_INSTALL_PREFIX STREQUAL "/usr" AND EXISTS /etc/debian_version)
    set(zsh_functions vendor-completions)
  endif()
  install(FILES ${made}.man DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 RENAME checkmill.1)
  install(FILES ${made}.bash DESTINATION ${data}/bash-completion/completions RENAME checkmill)
  install(FILES ${made}.zsh DESTINATION ${data}/zsh/${zsh_functions} RENAME _checkmill)
  install(FILES ${made}.fish DESTINATION ${data}/fish/vendor_completions.d)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The checkmill authors")
  set(CPACK_PACKAGE_DESCRIPTION "The command, the C library and its headers, for Webcash, Ergo and
Bittensor proofs of work, integrals of sampled data, and PLAID indexes and collections.")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
  # These libraries are loaded at run time, so CPack cannot detect them.
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, ca-certificates, libmicrohttpd12")
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
  include(CPack)
endif()
