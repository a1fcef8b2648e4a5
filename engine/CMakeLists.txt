# Each layer may include those above it that it USES, and no other.

kiloloop_layer(core
    SOURCES error.cpp event_log.cpp files.cpp histogram.cpp host_load.cpp host_memory.cpp task_thread.cpp text.cpp
            thread_pool.cpp threads.cpp)
target_link_libraries(kiloloop_core PUBLIC fmt::fmt Threads::Threads)

kiloloop_layer(image USES core
    SOURCES fits.cpp fits_file.cpp image_file.cpp mask.cpp npy.cpp pixel_type.cpp provenance.cpp shape.cpp stack.cpp)
target_link_libraries(kiloloop_image PUBLIC PkgConfig::Cfitsio)
# A mirror's volts are rounded on the frame path, and this makes that one instruction.
target_compile_options(kiloloop_image PRIVATE -fno-math-errno)

kiloloop_layer(stream USES image
    SOURCES create_stream.cpp image_source.cpp layout.cpp live_stream.cpp mapping.cpp own_stream.cpp ring_follower.cpp
            semaphores.cpp stream.cpp stream_folder.cpp stream_images.cpp stream_reader.cpp stream_survey.cpp
            stream_writer.cpp writer_watch.cpp)

kiloloop_layer(device USES core LINKS ${CMAKE_DL_LIBS}
    SOURCES cpu_inventory.cpp device_id.cpp gpu_health.cpp gpu_lock.cpp sm_allocator.cpp
    WITH_CUDA cuda_context.cpp gpu_inventory.cpp gpu_wait.cpp pinned_memory.cpp
    WITHOUT_CUDA without_cuda.cpp)
if(KILOLOOP_HAS_CUDA)
    target_link_libraries(kiloloop_device PUBLIC CUDA::cudart_static CUDA::cublas)
endif()

kiloloop_layer(parallel USES device
    SOURCES executor.cpp)

kiloloop_layer(math USES core)

kiloloop_layer(mvm USES image math parallel LINKS hwy::hwy
    SOURCES backend.cpp cpu/cpu_backend.cpp cpu/frame_kernels.cpp cpu/row_kernels.cpp device_set.cpp matrix.cpp
            matrix_reconstructor.cpp stepped_partition.cpp summing_reconstructor.cpp trial.cpp
    WITH_CUDA cublas/cublas_backend.cpp cublas/gemv_graph.cpp gpu_backends.cpp gpu_matrix.cpp
              resident/kernel.cu resident/launch_memory.cpp resident/plan.cpp resident/resident_backend.cpp
              resident/kernel_channel.cpp resident/results.cpp
    WITHOUT_CUDA without_cuda.cpp)
# Highway includes these again for each instruction set.
set_source_files_properties(mvm/cpu/frame_kernels.cpp mvm/cpu/row_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Nothing here reads the floating-point flags, and saying so lets loops with a condition be vectorised.
target_compile_options(kiloloop_mvm PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-O3;-fopenmp-simd;-fno-trapping-math;-ffp-contract=fast>")

kiloloop_layer(sensor USES mvm stream LINKS hwy::hwy
    SOURCES averager.cpp centroids/centroid_kernels.cpp centroids/centroider.cpp centroids/cpu_centroider.cpp
            centroids/slope_reconstructor.cpp centroids/spot_statistics.cpp centroids/window_sample.cpp frame_feed.cpp frame_pairing.cpp lenslets.cpp
            light_meter.cpp light_stream.cpp pixel_photometer.cpp repeat_detector.cpp sensor.cpp sensor_input.cpp
            sensor_reconstructor.cpp spot_photometer.cpp
    PORTABLE centroids/gpu_centroider.cu)
set_source_files_properties(sensor/centroids/centroid_kernels.cpp sensor/centroids/spot_statistics.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

kiloloop_layer(ranks USES sensor
    SOURCES message_pipe.cpp rank_link.cpp ranks.cpp remote_input.cpp remote_part.cpp)
if(KILOLOOP_HAS_MPI)
    target_sources(kiloloop_ranks PRIVATE ranks/mpi_transport.cpp)
    target_link_libraries(kiloloop_ranks PRIVATE PkgConfig::Mpi)
else()
    target_sources(kiloloop_ranks PRIVATE ranks/without_mpi.cpp)
endif()

kiloloop_layer(controller USES mvm stream LINKS PkgConfig::Lapacke PkgConfig::OpenBlas
    SOURCES basis.cpp basis_comparison.cpp control_law.cpp controller.cpp error_signal.cpp filter.cpp filter_bank.cpp
            learned_control.cpp learning_link.cpp mode_shapes.cpp setpoint.cpp takeover.cpp)
target_compile_options(kiloloop_controller PRIVATE -O3 -fopenmp-simd -fno-trapping-math)

kiloloop_layer(tuning USES controller LINKS PkgConfig::Lapacke
    SOURCES filter_design.cpp frame_window.cpp offline_loop.cpp plant_estimator.cpp replay.cpp tuner.cpp)
target_compile_options(kiloloop_tuning PRIVATE -O3 -fopenmp-simd)

kiloloop_layer(mirror USES controller sensor LINKS hwy::hwy
    SOURCES channel.cpp channel_sum.cpp interlocks/divergence_interlock.cpp interlocks/interlocks.cpp
            interlocks/light_interlock.cpp interlocks/mode_monitor.cpp live_offset.cpp loop_switch.cpp mirror.cpp
            mirror_drive.cpp neighbour_limit.cpp shape_kernels.cpp stroke.cpp stroke_claim.cpp volts.cpp)
set_source_files_properties(mirror/interlocks/mode_monitor.cpp mirror/shape_kernels.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_options(kiloloop_mirror PRIVATE -O3 -fopenmp-simd -fno-trapping-math -fno-math-errno)

kiloloop_layer(realtime USES mirror ranks
    SOURCES camera_path.cpp channel_link.cpp combiner.cpp frame_thread.cpp loop_metrics.cpp mirror_output.cpp
            sensor_path.cpp sensor_server.cpp sensor_set_path.cpp stream_output.cpp telemetry.cpp wait_planner.cpp)

kiloloop_layer(loop USES realtime tuning
    SOURCES attachment.cpp building/calibrate_combiner.cpp building/calibrate_law.cpp building/calibrate_output.cpp
            building/calibrate_sensor.cpp building/calibration.cpp building/claims.cpp building/header_checks.cpp
            building/image_checks.cpp building/loop_devices.cpp building/matrix_fit.cpp building/pipeline_builder.cpp
            building/preview.cpp building/stream_checks.cpp changes/calibration_checks.cpp
            changes/change_loader.cpp changes/change_policy.cpp changes/followed_streams.cpp
            changes/image_taking.cpp changes/image_watcher.cpp loop.cpp loop_directory.cpp loop_reporter.cpp
            mirror_commands.cpp rank_worker.cpp settings.cpp state_machine.cpp supervisor.cpp tuning_thread.cpp)

kiloloop_layer(calibration USES loop LINKS PkgConfig::Lapacke PkgConfig::OpenBlas PkgConfig::KissFft
    SOURCES algebra/cpu_algebra.cpp bases/analytic_modes.cpp bases/basis_maker.cpp bases/karhunen_loeve.cpp
            bases/mirror_surfaces.cpp fourier.cpp geometry.cpp inverting/inversion.cpp inverting/masked_response.cpp
            inverting/slaving.cpp masks.cpp measuring/camera_reader.cpp measuring/camera_spec.cpp measuring/delay.cpp
            measuring/poke_patterns.cpp measuring/poked_mirror.cpp measuring/poking_bench.cpp measuring/probe.cpp
            measuring/response.cpp measuring/saturation.cpp measuring/sensor_reader.cpp measuring/sensor_watch.cpp
            measuring/step_response.cpp readback.cpp spectrum.cpp
    WITH_CUDA algebra/gpu_algebra.cpp
    WITHOUT_CUDA algebra/without_cuda.cpp)
target_compile_options(kiloloop_calibration PRIVATE -O3 -fopenmp-simd)
if(KILOLOOP_HAS_CUDA)
    target_link_libraries(kiloloop_calibration PRIVATE CUDA::cusolver)
endif()

kiloloop_layer(simulator USES calibration LINKS PkgConfig::KissFft
    SOURCES disturbance.cpp linear_plant.cpp simulator.cpp telescope.cpp turbulence.cpp)
# The simulator makes a thousand frames a second, and never asks why a square root failed.
target_compile_options(kiloloop_simulator PRIVATE -O3 -fno-math-errno)

kiloloop_layer(record USES stream
    SOURCES cube.cpp recorded_stream.cpp recorder.cpp stream_tap.cpp)

kiloloop_layer(camera USES stream
    SOURCES camera.cpp frame_stamper.cpp pixel_format.cpp)
if(KILOLOOP_HAS_ARAVIS)
    target_sources(kiloloop_camera PRIVATE camera/aravis_device.cpp)
    target_link_libraries(kiloloop_camera PRIVATE PkgConfig::Aravis)
else()
    target_sources(kiloloop_camera PRIVATE camera/without_aravis.cpp)
endif()

kiloloop_layer(tracks USES parallel LINKS nlohmann_json::nlohmann_json
    SOURCES batch_searcher.cpp binary_reader.cpp collision.cpp cpu_search.cpp json_reader.cpp readers.cpp scores.cpp
            toy_collision.cpp track_job.cpp
    PORTABLE search_kernel.cu)
# No fused multiply-add, so that every device finds the same tracks.
target_compile_options(kiloloop_tracks PRIVATE
    "$<IF:$<COMPILE_LANGUAGE:CUDA>,--fmad=false,-ffp-contract=off;-fno-math-errno>")
set_source_files_properties(tracks/cpu_search.cpp PROPERTIES COMPILE_OPTIONS -O3)

kiloloop_layer(jobs USES loop LINKS PkgConfig::OpenBlas
    SOURCES axpy.cpp axpy_pipeline.cpp bench/bench.cpp bench/contender.cpp bench/floor.cpp bench/shapes.cpp
            bench/reporting.cpp bench/stream_bench.cpp bench/stopwatch.cpp bench/workload.cpp
    PORTABLE axpy_kernel.cu
    WITH_CUDA bench/gpu_baselines.cpp bench/gpu_probes.cu bench/plain_centroids.cu
    WITHOUT_CUDA bench/without_cuda.cpp)

kiloloop_layer(config USES camera simulator LINKS tomlplusplus::tomlplusplus
    SOURCES configuration_reader.cpp configuration_writer.cpp json.cpp key_codecs.cpp key_value.cpp loop_keys.cpp
            simulator_keys.cpp toml_json.cpp typed_value.cpp)
target_link_libraries(kiloloop_config PUBLIC nlohmann_json::nlohmann_json)

kiloloop_layer(service USES config record LINKS PkgConfig::OpenBlas
    SOURCES calibrating/calibration_commands.cpp calibrating/loop_calibration.cpp
            calibrating/measuring_fields.cpp calibrating/report.cpp commands.cpp demo.cpp doctor.cpp engine.cpp
            loop_images.cpp loop_recording.cpp playback/playback.cpp playback/recorded_log.cpp
            playback/recorded_night.cpp playback/recorded_settings.cpp
            recording_notes.cpp saved_configuration.cpp session.cpp
            socket/engine_name.cpp socket/line_socket.cpp socket/server.cpp socket/socket_path.cpp
            status_collector.cpp status_json.cpp
            status_text.cpp svg.cpp wiring_check.cpp zero_channels.cpp)
