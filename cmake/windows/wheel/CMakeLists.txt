# Lays out the wheel for Windows from the files of the cross-build. scripts/package gives this
# folder to scikit-build-core in place of the project's root.
cmake_minimum_required(VERSION 3.21)
project(checkmill_wheel LANGUAGES NONE)

install(PROGRAMS ${PREBUILT}/checkmill.exe DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(DIRECTORY ${PREBUILT}/checkmill-libraries DESTINATION ${SKBUILD_SCRIPTS_DIR})

# The library loads only what reading a file needs, and nothing for the network.
install(FILES ${PREBUILT}/libcheckmill.dll DESTINATION checkmill)
foreach(name charset iconv sndfile vcruntime140 zlib)
  install(FILES ${PREBUILT}/checkmill-libraries/${name}.dll DESTINATION checkmill)
endforeach()
install(DIRECTORY ${PREBUILT}/licenses/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
