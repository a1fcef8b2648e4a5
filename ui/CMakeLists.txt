set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)

kiloloop_layer(ui FOLDER ${CMAKE_CURRENT_SOURCE_DIR} USES service jobs tracks
    SOURCES dock_window.cpp main_window.cpp menus.cpp replay_window.cpp
            calibrate/calibration_panel.cpp calibrate/loop_maker.cpp calibrate/simulator_controls.cpp
            maps/map_canvas.cpp maps/map_drawing.cpp maps/map_view.cpp maps/maps_panel.cpp maps/picture.cpp
            maps/picture_source.cpp maps/stream_roles.cpp
            models/alarms.cpp models/alarms.h models/engine_link.cpp models/engine_link.h models/feed.cpp
            models/loop_facts.cpp models/loop_image.cpp models/table_model.cpp models/timing_history.cpp
            modes/filters_in_force.cpp modes/gain_blocks.cpp modes/mode_history.cpp modes/mode_plots.cpp
            modes/modes_panel.cpp
            panels/axpy_page.cpp panels/bench_page.cpp panels/devices_panel.cpp panels/events_panel.cpp
            panels/loops_panel.cpp panels/mirror_panel.cpp panels/new_loop_dialog.cpp panels/settings_panel.cpp
            panels/streams_panel.cpp panels/timing_panel.cpp panels/tracks_page.cpp
            trends/live_trends.cpp trends/recorded_trends.cpp trends/trend_history.cpp trends/trend_plot.cpp
            trends/trends_panel.cpp
            widgets/alarm_bar.cpp widgets/answer_line.cpp widgets/dialogs.cpp widgets/helpers.cpp
            widgets/image_field.cpp widgets/input_guard.cpp widgets/job_bar.cpp widgets/notice.cpp widgets/plot.cpp
            widgets/state_label.cpp widgets/table.cpp widgets/theme.cpp widgets/timing_plots.cpp widgets/toolbar.cpp
            ../resources/resources.qrc)
target_link_libraries(kiloloop_ui PUBLIC Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_compile_definitions(kiloloop_ui PRIVATE KILOLOOP_VERSION="${PROJECT_VERSION}")
