/* What the subcommands share. They see only the public API. The program and the Python package both
 * invoke them, so they keep nothing in static variables, and print only by `say`, `note` and
 * `warn`. */
#ifndef TN_TOOLS_COMMAND_H
#define TN_TOOLS_COMMAND_H

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <tenon/tenon.h>

#ifndef TN_TOOLS_PROGRAM_H
#pragma GCC poison printf puts putchar
#endif

#define PURPOSE "Optimises TensorFlow and ONNX graphs, and checks that they still compute the same."

enum { EXIT_DIFFERS = 1, EXIT_BAD_INPUT = 2, EXIT_BEYOND_TENON = 3 };

typedef enum option_kind { FLAG = 1, ONE_VALUE, MANY_VALUES, INCLUSION } option_kind;

/* A row is both a flag of the command and a keyword in Python. */
typedef struct option_spec {
    const char *name;
    char letter;
    option_kind kind;
    const char *help, *value_name;
    const struct option_spec *included;
} option_spec;

/* Its help, its part of the man page and its completions all come from this. */
typedef struct command {
    const char *name, *arguments, *help, *example;
    int least_arguments, most_arguments;
    const option_spec *options;
    /* Fills in the JSON object, and gives the exit status. */
    int (*run)(tn_context *context, const char *const *arguments, json_t *answer);
    bool runs_a_program; /* The arguments after the first are that and its own. */
} command;

extern const command opt_command, shapes_command, run_command, verify_command, info_command,
    check_command, print_command, test_command, fuzz_command, draw_command, passes_command,
    ops_command, reduce_command;

#define INCLUDE_OPTIONS(table, title)                           \
    {                                                           \
        .kind = INCLUSION, .help = (title), .included = (table) \
    }

/* Groups that commands share. */
#define BOUNDARY_OPTIONS INCLUDE_OPTIONS(boundary_options, "The graph:")
#define EXECUTION_OPTIONS INCLUDE_OPTIONS(execution_options, "Running:")
#define TOLERANCE_OPTIONS INCLUDE_OPTIONS(tolerance_options, "Tolerance:")

#define JSON_PRECISION JSON_REAL_PRECISION(9)

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

/* The rows of a table, which may be NULL. */
#define EACH_OPTION(option, table) \
    for (const option_spec *(option) = (table); (option) && (option)->kind; (option)++)

/* commands.c */

extern const command *const commands[]; /* Ends with NULL. */
extern const option_spec general_options[];

/* NULL if there is none. */
const command *find_command(const char *name);

/* invocation.c */

_Noreturn void die(int exit_status, const char *format, ...) TN_PRINTF(2, 3);
/* Dies with the library's message, after `path` unless that is NULL. */
void check(tn_status status, const char *path);
/* Zeroed, and kept until the invocation ends. */
void *allocate(size_t count, size_t size);
char *formatted(const char *format, ...) TN_PRINTF(1, 2);

/* Adds to the report, which --json silences. */
void say(const char *format, ...) TN_PRINTF(1, 2);
/* These are diagnostics. A warning is one line, and needs no newline. */
void note(const char *format, ...) TN_PRINTF(1, 2);
void warn(const char *format, ...) TN_PRINTF(1, 2);
/* Names what is going on, in case it takes long. NULL says that it is over. */
void progress(const char *activity);

/* options.c. The name must be in one of the command's tables. A wrong value is fatal. */

bool is_given(const char *option);
/* The last value, or NULL. */
const char *given(const char *option);
/* Ends with NULL. */
const char *const *all_given(const char *option);
int64_t given_integer(const char *option, int64_t otherwise, int64_t least, int64_t most);
/* Finite, and not negative; 0 if it is not given. */
double given_real(const char *option);
/* Such as 4096, 64K or 1.5MiB, where each unit is 1024 of the one before; 0 if it is not given. */
int64_t given_size(const char *option);
/* Splits NAME=VALUE at its first equals sign; without one the name is NULL. */
const char *split_assignment(const char *text, const char **name);

/* colour.c */

typedef enum colour { PLAIN, RED = 31, GREEN, YELLOW } colour;

/* One that understands escape sequences. */
bool is_terminal(FILE *stream);
/* The text as it is, unless the report goes to a terminal and NO_COLOR allows it. */
const char *coloured(colour ink, const char *text);

/* destinations.c */

/* The path that the option gives, or NULL, after a look for the usual slips. If it is the standard
 * output, the report goes to the standard error from now on. */
const char *check_output(const char *option, unsigned contents);
/* An output's name with a suffix; NULL for a stream, beside which nothing can lie. */
const char *sibling_of(const char *path, const char *suffix);

/* models.c */

extern const option_spec boundary_options[];

/* With the boundary options applied. Those that name a tensor that is not there are an error,
 * unless the model is only the `counterpart` of another. */
tn_model *load_model(tn_context *context, const char *path, bool counterpart);
/* The same as a counterpart. --shape is not for one whose layouts may be other than the first's. */
tn_model *load_second_model(tn_context *context, const char *path, const tn_model *first);
/* The same, but a file of weights that is absent gets only a warning. */
tn_model *load_structure(tn_context *context, const char *path, bool counterpart);
/* Applies the boundary options to a model that is loaded already. */
void shape_model(tn_model *model, const char *path);
/* With a progress line. */
tn_status infer_model(tn_model *model);

/* signatures.c */

/* It may put another model in the place of the first. Gives the exit status. */
typedef int (*model_optimiser)(tn_context *context, tn_model **model, const char *name,
                               json_t *answer);

/* Optimises each signature, and writes the SavedModel if all went well. */
int optimise_signatures(tn_context *context, const char *path, json_t *answer,
                        model_optimiser optimise);
/* Whether no earlier signature has a verdict as bad as that in the answer. */
bool is_worst_so_far(const json_t *answer);
/* Warns of the signatures in the file that are none of these models. */
void report_left_out(json_t *answer, tn_model *const *models, int count);
/* If both are SavedModels. The second may be NULL. */
void warn_of_other_signatures(const tn_model *a, const tn_model *b);
void list_signatures(json_t *answer, const tn_model *model);

/* census.c */

typedef struct op_count {
    const char *op;
    int64_t count;
    bool can_run; /* If the census asked for kernels. */
} op_count;

typedef struct census {
    op_count *ops; /* The most frequent first. Constants are not among them. */
    int op_count;
    int64_t nodes, constants, weight_bytes;
} census;

/* Bodies included. */
census take_census(const tn_model *model, bool asks_for_kernels);
/* Its `ops` alone. */
json_t *json_counts(const census *c);
json_t *json_census(const census *c);

/* cost.c */

/* Figures that are expressions are sorted and drawn with each symbol at this size. */
#define TYPICAL_SIZE 256

/* The totals alone. */
json_t *json_cost(const tn_cost *cost);
/* By op: the sums, and the most memory at any of its nodes. The costliest come first. */
json_t *json_op_costs(const tn_cost *cost);
void report_cost(json_t *answer, tn_model *model);
/* The last rows of the table of before and after, which the answer has already. */
void report_cost_changes(json_t *answer, const tn_cost *before, const tn_cost *after);

/* execution.c */

extern const option_spec execution_options[];

int thread_count(void);
/* A value of --feed. */
tn_status read_feed(const tn_model *model, const char *text, tn_feed_set *set);
/* With `has_two_sides`, --device may name one for each side of a comparison. */
tn_run_options run_options(tn_context *context, const tn_model *model, bool has_two_sides);
bool names_two_devices(void);

/* runtimes.c */

extern const option_spec runtime_options[];

void add_runtimes(tn_run_options *options);
bool names_two_runtimes(void);
void print_runtimes(const tn_verification *v);
void add_runtime_findings(json_t *answer, const tn_verification *v);
void print_float64_errors(const tn_verification *v);

/* counterparts.c */

extern const option_spec counterpart_options[];

void add_counterparts(tn_context *context, const tn_model *model, tn_run_options *options);

/* verdict.c */

extern const option_spec tolerance_options[];

tn_tolerance given_tolerance(void);
void add_placement(json_t *answer, tn_placement placement);
void print_placement(tn_placement placement);
void add_verdict(json_t *answer, const tn_verification *verification);
/* Under --json, a verdict other than `passed` is a note. */
const char *proofs_text(int64_t proved, int64_t bounded);
void print_verdict(const tn_verification *verification);
extern const option_spec counterexample_options[];
/* Saves it, if it was asked for. */
void report_counterexample(tn_context *context, json_t *answer, const tn_verification *v);
int exit_status_of(tn_verdict verdict);

/* precision.c */

extern const option_spec precision_options[];

tn_precision_mode given_precision(void);
/* A line of a table, after its heading if it is the first. */
void print_layer(const tn_layer_error *layer, bool is_first);
/* The report may be NULL. */
void report_precision(json_t *answer, const tn_precision_report *report);
void report_mixed_precision(json_t *answer, const tn_mixed_precision *report);

/* pipeline.c */

extern const option_spec pipeline_options[];

const char *given_list(const char *option);
tn_target given_target(void);

/* faults.c */

/* Writes the reproducer, if there is one, and adds the fault to the answer or prints it. */
void report_fault(tn_context *context, json_t *answer, const tn_fault *fault,
                  const char *reproducer_path);
void report_checks(json_t *answer, const tn_optimisation *summary);

/* page/page.c */

typedef struct page page;

extern const option_spec report_options[];

bool names_page(const char *path);
/* Looks for slips in --report. */
void check_report(void);
page *start_page(void);
/* `b` may be NULL. */
void show_models(page *p, tn_model *a, tn_model *b);
/* The page opens there. */
void show_tensor(page *p, const char *name);
/* tn_optimise, whose patches take the place of those shown so far. The page may be NULL. */
tn_status optimise_and_show(page *p, tn_model *model, tn_optimise_options settings,
                            tn_optimisation *summary);
/* Makes the patch after all, on a copy. */
void show_rejected_patch(page *p, tn_model *original, tn_optimise_options settings, int64_t number);
void show_error(page *p, const tn_tensor_error *error);
/* The models, the answer's verdict and the counterexample. This page is then the report. */
void show_comparison(page *p, tn_model *a, tn_model *b, const json_t *answer,
                     const tn_verification *v);
/* These end all pages. `a` and `b` are the models' files; the second may be NULL. If the front end
 * holds the path, the page becomes the answer's `html`. */
void write_page(page *p, const char *a, const char *b, const char *path);
/* If there is one. */
void write_report(const char *a, const char *b);

/* output.c. Text from a model passes through these, so that it stays text. */

/* Valid UTF-8 without control characters. It lasts for the next several calls. */
const char *printable(const char *text);
/* Indented, and with the colours of a diff. */
void print_lines(int indent, const char *text);
/* A string, or null for NULL. */
json_t *json_text(const char *text);
void json_put(json_t *object, const char *key, json_t *value);
/* A number, an expression, or null. */
json_t *json_dim(tn_dim dim);
/* {"dtype": ..., "shape": ...} */
json_t *json_described(tn_dtype dtype, tn_shape shape);
/* Moves all the fields into `object`. */
void json_merge(json_t *object, json_t *fields);

/* These last like printable's results. */
const char *type_text(tn_dtype dtype, tn_shape shape);
const char *size_text(int64_t bytes);
/* Such as "1 patch" or "2 patches". */
const char *counted(int64_t count, const char *noun, const char *plural_ending);

/* data.c */

void print_data(const char *name, const tn_tensor *value);
json_t *json_of_data(const tn_tensor *value);

#endif
