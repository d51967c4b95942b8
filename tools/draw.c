#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

/* Graphviz takes minutes beyond this, and nobody could read the result. */
enum { MOST_SVG_LINES = 6000 };

static const option_spec options[] = {
    {"output", 'o', ONE_VALUE,
     "A page (.html), a picture by Graphviz (.svg) or DOT; by default DOT on standard output",
     "FILE"},
    {"around", 0, ONE_VALUE, "Only what is near this tensor", "TENSOR"},
    {"radius", 0, ONE_VALUE, "How many edges away is near; by default 3", "N"},
    BOUNDARY_OPTIONS,
    {0},
};

static const char *as_svg(const char *dot)
{
    int lines = 0;
    for (const char *c = dot; (c = strchr(c, '\n')); c++)
        lines++;
    if (lines > MOST_SVG_LINES)
        die(EXIT_BEYOND_TENON, "the graph is too large for a picture; use --around, or write DOT");

    FILE *source = tmpfile(), *picture = tmpfile();
    if (!source || !picture || fputs(dot, source) < 0 || fseek(source, 0, SEEK_SET) != 0)
        die(EXIT_BAD_INPUT, "cannot write a temporary file");
    posix_spawn_file_actions_t streams;
    posix_spawn_file_actions_init(&streams);
    posix_spawn_file_actions_adddup2(&streams, fileno(source), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&streams, fileno(picture), STDOUT_FILENO);
    pid_t child;
    int status;
    if (posix_spawnp(&child, "dot", &streams, NULL, (char *[]){"dot", "-Tsvg", NULL}, environ) != 0)
        die(EXIT_BEYOND_TENON, "an SVG needs Graphviz's dot, which is not installed");
    posix_spawn_file_actions_destroy(&streams);
    if (waitpid(child, &status, 0) != child || status != 0 || fseek(picture, 0, SEEK_END) != 0)
        die(EXIT_BEYOND_TENON, "Graphviz failed");

    size_t size = (size_t)ftell(picture);
    char *svg = allocate(size + 1, 1);
    if (fseek(picture, 0, SEEK_SET) != 0 || fread(svg, 1, size, picture) != size)
        die(EXIT_BAD_INPUT, "cannot read a temporary file");
    fclose(source);
    fclose(picture);
    return svg;
}

static bool wants_svg(const char *output)
{
    const char *ending = output ? strrchr(output, '.') : NULL;
    return ending && strcasecmp(ending, ".svg") == 0;
}

static void draw_page(const char *const *paths, tn_model *model, const tn_draw_options *settings,
                      const char *output)
{
    const char *around = settings->around;
    tn_value *centre = NULL;
    if (around && (!settings->changed || tn_graph_find_value(tn_model_graph(settings->changed),
                                                             around, &centre) != TN_OK))
        check(tn_graph_find_value(tn_model_graph(model), around, &centre), paths[0]);
    page *p = start_page();
    show_models(p, model, settings->changed);
    show_tensor(p, centre ? tn_value_name(centre) : NULL);
    write_page(p, paths[0], paths[1], output);
}

static int draw(tn_context *context, const char *const *paths, json_t *answer)
{
    const char *output = check_output("output", TN_PICTURE);
    bool is_svg = wants_svg(output);
    tn_draw_options settings = {.around = given("around"),
                                .radius = (int)given_integer("radius", 3, 0, INT32_MAX)};
    tn_model *model = load_structure(context, paths[0], false);
    settings.changed = paths[1] ? load_structure(context, paths[1], true) : NULL;
    const char *text = NULL;
    progress("drawing");
    if (names_page(output))
        draw_page(paths, model, &settings, output);
    else
        check(tn_model_draw(model, &settings, &text), paths[0]);
    if (output && text)
        check(tn_text_save(context, output, is_svg ? as_svg(text) : text), NULL);
    progress(NULL);
    if (!output)
        say("%s", text);
    json_merge(answer, json_pack("{s:o, s:o}", "dot", json_text(output ? NULL : text), "output",
                                 json_text(output)));
    return 0;
}

const command draw_command = {
    .name = "draw",
    .arguments = "A [B]",
    .help = "Draws a graph, or what changed between two",
    .example = "tenon draw model.pb out.pb --around conv1/Relu -o change.svg",
    .least_arguments = 1,
    .most_arguments = 2,
    .options = options,
    .run = draw,
};
