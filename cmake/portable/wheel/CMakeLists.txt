# Lays out a wheel from the files of the portable build, so that nothing is compiled a second time.
# scripts/package gives this folder to scikit-build-core in place of the project's root.
cmake_minimum_required(VERSION 3.21)
project(checkmill_wheel LANGUAGES NONE)

install(PROGRAMS ${PREBUILT}/libcheckmill.so DESTINATION checkmill)
install(PROGRAMS ${PREBUILT}/checkmill DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(FILES ${PREBUILT}/jansson.txt ${PREBUILT}/utf8proc.txt
        DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
