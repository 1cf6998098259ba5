stoker_layer(metrics USES record text)
# Each workload's scorer has a folder, and a header here that says what others may use of it.
file(GLOB scorers CONFIGURE_DEPENDS */*.cpp)
target_sources(stoker_metrics PRIVATE ${scorers})
