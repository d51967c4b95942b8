/* The man page, written from the commands' own tables. */
#include "program.h"

static const char ending[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone. \\fBopt\\fR also ends so when it could not verify, and says so.\n"
    ".TP\n1\nResults differ, or a test failed.\n"
    ".TP\n2\nBad usage or bad input.\n"
    ".TP\n3\nValid, but beyond tenon: an op without a kernel, a missing device, a limit, or a rule "
    "that \\fBtest\\fR could not check.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B NO_COLOR\nUnless it is empty, turns colour off on a terminal too.\n"
    ".TP\n.B TENON_SIMD\n"
    "\\fBavx512\\fR, \\fBavx2\\-vnni\\fR, \\fBavx2\\fR or \\fBportable\\fR picks a narrower "
    "instruction set than the processor has.\n"
    ".TP\n.B TENON_GPU_BACK_END\nThe path of the GPU's back end, libtenon\\-cuda.so.\n"
    ".SH SEE ALSO\n"
    "The manual in \\fIshare/doc/tenon/docs\\fR, under the prefix where tenon is installed.\n";

/* Writes `text` so that roff takes none of it for markup, between two pieces that are. */
static void put(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\')
            putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
    fputs(after, stdout);
}

static void put_option(const option_spec *option)
{
    fputs(".TP\n", stdout);
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    put("\\fB\\-\\-", option->name, "\\fR");
    if (option->value_name)
        put(" \\fI", option->value_name, "\\fR");
    put("\n", option->help, ".\n");
}

/* A table that is included under a title is shared by commands, and has a section of its own. */
static bool is_group(const option_spec *option)
{
    return option->included && option->help;
}

static void put_options(const option_spec *table)
{
    EACH_OPTION (option, table)
        if (!option->included)
            put_option(option);
        else if (!is_group(option))
            put_options(option->included);
}

static void put_title(const option_spec *group)
{
    printf("%.*s", (int)strcspn(group->help, ":"), group->help);
}

static void put_command(const command *c)
{
    put(".SS tenon ", c->name, " ");
    put("", c->arguments, "\n");
    put("", c->help, ".\n");
    int groups = 0;
    EACH_OPTION (option, c->options) {
        if (!is_group(option))
            continue;
        fputs(groups++ ? "\\fR, \\fI" : "It also takes the options under \\fI", stdout);
        put_title(option);
    }
    fputs(groups ? "\\fR.\n" : "", stdout);
    put(".IP\n.EX\n", c->example, "\n.EE\n");
    put_options(c->options);
}

static void put_groups(void)
{
    json_t *seen = json_object();
    for (const command *const *c = commands; *c; c++) {
        EACH_OPTION (option, (*c)->options) {
            if (!is_group(option) || json_object_get(seen, option->help))
                continue;
            json_put(seen, option->help, json_true());
            fputs(".SS ", stdout);
            put_title(option);
            putchar('\n');
            put_options(option->included);
        }
    }
    json_decref(seen);
}

void print_manual(void)
{
    printf(".TH TENON 1 \"\" \"tenon %s\"\n.nh\n.ad l\n"
           ".SH NAME\ntenon \\- optimise TensorFlow and ONNX graphs, and check the result\n"
           ".SH SYNOPSIS\n.B tenon\n.I COMMAND\n.RI [ OPTION ...]\n.br\n"
           ".BR \"tenon \\-\\-help\" \" | \" \\-\\-version\n"
           ".SH DESCRIPTION\n%s\n"
           "A model is a GraphDef (.pb, .pbtxt), a SavedModel folder, an .onnx file or a .tn file "
           "in tenon's text form. A .rules file holds passes that are written as text.\n"
           ".SH COMMANDS\n",
           tn_version(), PURPOSE);
    for (const command *const *c = commands; *c; c++)
        put_command(*c);
    puts(".SH SHARED OPTIONS\n.SS Every command");
    put_options(general_options);
    put_groups();
    fputs(ending, stdout);
}
