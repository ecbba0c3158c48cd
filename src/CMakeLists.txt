find_package(Threads REQUIRED)

set(objects "")
function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE . ../include)
  set(objects ${objects} $<TARGET_OBJECTS:${name}> PARENT_SCOPE)
endfunction()

set(system_sources database_file.c environment.c file_calls.c folder_listing.c library.c memory.c
  name_calls.c path.c resources.c thread.c)
if(WIN32)
  list(APPEND system_sources clock.c opening.c printf.c win32.c)
endif()
list(TRANSFORM system_sources PREPEND os/${system}/)

add_objects(checkmill_host ${system_sources}
  os/builds.c os/cpu.c base/element.c base/error.c os/float_mode.c os/library.c
  os/memory.c os/pool.c base/sized.c
  base/size_text.c os/path.c os/file_writing.c os/system_error.c
  os/new_file.c os/temporary_file.c
  hash/blake2b.c hash/keccak.c hash/sha256.c
  os/byte_stream.c table/column_name.c format/codec.c os/file_cache.c
  os/folder_reading.c os/input_file.c format/json.c os/watched_file.c
  format/lines.c format/npy.c format/npy_array.c format/npy_rows.c table/number_text.c
  os/output_file.c os/output_folder.c os/output_guard.c
  table/sample_file.c table/sample_opening.c table/sample_reading.c
  os/spill.c table/table_reading.c table/columns.c table/decimal.c
  table/header.c table/layout.c table/row.c table/shape.c
  table/cell.c table/row_kind.c table/delimiter.c table/preview.c
  table/words.c format/text_stream.c table/time_spellings.c format/unlabelled_text.c os/converter.c
  table/gzip.c table/read_ahead.c table/sound.c table/table_end.c table/table_opening.c
  table/time_fields.c table/time_format.c table/values.c
  table/time_advice.c table/time_column.c
  gpu/backend.c gpu/backend_list.c call/call.c call/context.c call/call_devices.c call/device_list.c
  call/device_set.c call/per_gpu_task.c call/self_test.c
  gpu/queue.c gpu/queue_thread.c gpu/registry.c gpu/runtime.c gpu/selection.c
  gpu/queue_commands.c gpu/shards.c call/ranks.c call/rank_files.c gpu/tuning.c
  call/loan.c gpu/duplicates.c
  scheduler/gpu_work.c scheduler/gpu_worker.c scheduler/host_threads.c scheduler/lease.c
  scheduler/running_stage.c scheduler/scheduler.c scheduler/upload.c scheduler/winners.c
  scheduler/work_queue.c
  webcash/gpu.c webcash/reference.c webcash/selftest.c webcash/webcash.c
  ergo/gpu_scan.c ergo/gpu_table.c ergo/reference.c ergo/ergo.c ergo/scan.c ergo/selftest.c ergo/table_build.c
  ergo/table_read.c
  bittensor/bittensor.c bittensor/gpu.c bittensor/plan.c bittensor/reference.c bittensor/selftest.c
  bittensor/ss58.c
  integrate/arrays.c integrate/exact_sum.c integrate/file_pass.c integrate/file_results.c
  integrate/files.c integrate/gpu.c integrate/integrator.c integrate/line_set.c
  integrate/plan.c integrate/quin.c integrate/reference.c integrate/rules.c
  integrate/selftest.c integrate/shared_lines.c integrate/spacing.c integrate/sweep.c
  integrate/walk.c integrate/weighted_sum.c integrate/checked_array.c integrate/findings.c
  integrate/comparison.c integrate/file_axis.c integrate/file_trace.c integrate/intervals.c
  integrate/plot.c integrate/plot_svg.c integrate/running_store.c integrate/short_line.c
  integrate/gaps.c integrate/text_output.c
  assign/assign.c assign/assign_files.c assign/codebook.c assign/find_codes.c assign/gpu_assign.c
  assign/gpu_buffers.c assign/gpu_codebook.c assign/gpu_scoring.c assign/gpu_winner.c assign/groups.c
  assign/assignment.c assign/quantise.c assign/reference.c assign/row_source.c assign/selftest.c
  assign/borrowed_rows.c assign/gather.c assign/gpu_results.c assign/gpu_rows.c assign/resident_rows.c
  assign/pruned/cells.c assign/tensor/pack_test.c assign/tensor/probe.c assign/tensor/screen.c
  index/build/build.c index/build/calibrate.c index/build/documents.c index/build/encode.c index/store/entry_check.c
  index/kept_rows.c index/build/kmeans.c index/store/layout.c index/store/lists.c index/store/open.c index/store/packing.c
  index/build/quantiles.c index/store/read.c index/build/steps.c index/validate.c
  index/row_buffers.c index/memory_plan.c index/build/sample.c
  index/build/lloyd_max.c index/build/means.c index/build/thinned_rows.c
  index/build/gpu_sums.c index/tokens.c index/build/build_context.c index/store/writer.c
  index/search/cascade.c index/search/centroid_groups.c index/search/estimates.c
  index/search/exact_scores.c index/search/finalists.c index/search/fixed_search.c
  index/search/handle.c index/search/list_ranking.c index/search/probing.c index/search/query.c
  index/search/reference.c index/search/rounding.c index/search/search.c index/search/selftest.c
  index/search/shortlist.c index/search/subset.c index/search/tables.c index/search/codecs.c
  index/search/index_search.c
  selftest/selftest.c)
target_link_libraries(checkmill_host PRIVATE checkmill_text)

if(has_collections)
  set(collection_sources
    add.c commit.c documents.c edit.c export.c handle.c keyword_search.c match.c merge.c properties.c read.c
    results.c search.c selection.c transaction.c verify.c
    encoding/buckets.c encoding/encoder.c encoding/growth.c encoding/nearest.c encoding/raw_rows.c
    import/import.c import/peer_metadata.c import/pickled_ids.c
    metadata/condition.c metadata/fields.c metadata/guard.c metadata/keywords.c metadata/values.c
    storage/codebook.c storage/database.c storage/schema.c storage/segment.c
    storage/segment_writer.c storage/view.c storage/view_tokens.c)
else()
  set(collection_sources absent.c)
endif()
list(TRANSFORM collection_sources PREPEND collection/)
add_objects(checkmill_collections ${collection_sources})
target_link_libraries(checkmill_collections PRIVATE checkmill_database)

# A back end whose headers are missing compiles to its name and the reason.
add_objects(checkmill_backends
  gpu/cuda/cuda.c gpu/metal/metal.c gpu/opencl/opencl.c gpu/webgpu/webgpu.c)
if(has_cuda)
  target_sources(checkmill_backends PRIVATE
    gpu/cuda/cublas.c gpu/cuda/listing.c gpu/cuda/ring.c
    gpu/cuda/errors.c gpu/cuda/streams.c)
  target_include_directories(checkmill_backends SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(checkmill_backends PRIVATE HAVE_CUDA
    BUILT_CUBLAS_LIBRARY=$<IF:$<BOOL:${CHECKMILL_REMEMBER_PATHS}>,"${CUBLAS_LIBRARY}",NULL>)
endif()
if(APPLE)
  target_sources(checkmill_backends PRIVATE gpu/metal/listing.c)
  target_compile_definitions(checkmill_backends PRIVATE HAVE_METAL)
endif()
if(has_opencl)
  target_sources(checkmill_backends PRIVATE gpu/opencl/errors.c gpu/opencl/listing.c)
  target_compile_definitions(checkmill_backends PRIVATE HAVE_OPENCL)
endif()
if(has_webgpu)
  target_sources(checkmill_backends PRIVATE gpu/webgpu/listing.c gpu/webgpu/vulkan.c)
  target_include_directories(checkmill_backends SYSTEM PRIVATE ${WGPU_INCLUDE_DIR})
  target_compile_definitions(checkmill_backends PRIVATE HAVE_WEBGPU)
  if(WGPU_LIBRARY AND CHECKMILL_REMEMBER_PATHS)
    target_compile_definitions(checkmill_backends PRIVATE BUILT_WGPU_LIBRARY="${WGPU_LIBRARY}")
  endif()
  if(VULKAN_INCLUDE_DIR)
    target_include_directories(checkmill_backends SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
    target_compile_definitions(checkmill_backends PRIVATE HAVE_VULKAN)
  endif()
endif()

include(${PROJECT_SOURCE_DIR}/cmake/GpuKernels.cmake)
set(winners scheduler/winners_layout.h scheduler/winners.gpu)
embed_gpu_kernel(webcash_scan RESIDENT ${winners} hash/sha256.gpu webcash/gpu_layout.h webcash/scan.gpu)
embed_gpu_kernel(ergo_build ${winners} hash/blake2b.gpu ergo/gpu_layout.h ergo/build.gpu)
embed_gpu_kernel(ergo_scan ${winners} hash/blake2b.gpu ergo/gpu_layout.h ergo/scan.gpu)
embed_gpu_kernel(bittensor_scan ${winners} hash/sha256.gpu hash/keccak.gpu bittensor/plan.h
  bittensor/scan.gpu)
embed_gpu_kernel(integrate_sum integrate/gpu_layout.h integrate/sum.gpu)
embed_gpu_kernel(assign_best_four assign/gpu_layout.h assign/ranking.gpu assign/best_four.gpu
  assign/tiled_product.gpu)
embed_gpu_kernel(assign_centre assign/gpu_layout.h assign/centre.gpu)
embed_gpu_kernel(assign_rank_scores assign/gpu_layout.h assign/ranking.gpu assign/rank_scores.gpu)
embed_gpu_kernel(assign_radii assign/gpu_layout.h assign/radii.gpu)
embed_gpu_kernel(assign_widen assign/gpu_layout.h assign/half.gpu assign/widen.gpu)
embed_gpu_kernel(assign_gather POINTERS assign/gather_layout.h assign/half.gpu assign/gather.gpu)
embed_gpu_kernel(index_sums POINTERS assign/half.gpu index/build/sums_layout.h index/build/sums.gpu)
set(screen assign/gpu_layout.h assign/ranking.gpu assign/tensor/layout.h assign/tensor/common.gpu)
foreach(step round screen refine merge winner pack)
  embed_gpu_kernel(assign_${step} TENSOR ${screen} assign/tensor/${step}.gpu)
endforeach()
embed_gpu_kernel(assign_redo TENSOR ${screen} assign/tensor/redo.gpu assign/tiled_product.gpu)
add_objects(checkmill_gpu_kernels ${embedded})

add_cpu_kernels(checkmill ${CMAKE_CURRENT_SOURCE_DIR} WORKLOADS ${workloads})
list(APPEND objects ${kernel_objects})

add_library(checkmill_static STATIC ${objects})
add_library(checkmill_shared SHARED ${objects} ${exports_file})
# The soname stays whatever the version, since the interface only ever grows.
set_target_properties(checkmill_shared PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION 0 EXPORT_NAME checkmill)
set_target_properties(checkmill_static PROPERTIES EXPORT_NAME static)
add_library(checkmill::checkmill ALIAS checkmill_shared)
add_library(checkmill::static ALIAS checkmill_static)
foreach(library checkmill_static checkmill_shared)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME checkmill)
  target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PRIVATE Threads::Threads m ${CMAKE_DL_LIBS} ${text_libraries}
    ${database_libraries} ${system_libraries})
endforeach()
