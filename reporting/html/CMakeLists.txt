stoker_layer(html USES text compare regress submission)
stoker_embed(stoker_html html_assets ${CMAKE_CURRENT_SOURCE_DIR}/assets)
