# Bundles the page's script with dagre, which lays out its graphs, and embeds that in the subcommands.
find_program(TENON_ESBUILD esbuild REQUIRED)
find_file(TENON_DAGRE dagre.min.js PATHS /usr/share/nodejs/dagre/dist REQUIRED)

set(browser ${CMAKE_CURRENT_LIST_DIR}/browser)
set(bundle ${CMAKE_CURRENT_BINARY_DIR}/page)
file(GLOB page_sources CONFIGURE_DEPENDS ${browser}/*)
add_custom_command(OUTPUT ${bundle}/main.js ${bundle}/style.css DEPENDS ${page_sources} VERBATIM
                   COMMAND ${TENON_ESBUILD} ${browser}/main.ts ${browser}/style.css --bundle --minify
                           --target=es2020 --alias:dagre=${TENON_DAGRE} --external:util
                           --log-level=warning --outdir=${bundle})
tenon_embed(tn_subcommands tn_page_head ${browser}/head.html)
tenon_embed(tn_subcommands tn_page_style ${bundle}/style.css)
tenon_embed(tn_subcommands tn_page_script ${bundle}/main.js)
