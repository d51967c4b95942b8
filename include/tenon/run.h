/* Executing a graph as it is written, and comparing two. */
#ifndef TENON_RUN_H
#define TENON_RUN_H

#include <tenon/model.h>

#define TN_MAX_ITERATIONS 1000000

/* Runs parallel work in the place of tenon's own threads. `schedule` must have `task(argument)`
 * called once, on any thread, perhaps before it returns. The kernel waits for every task that it
 * hands out. */
typedef struct tn_scheduler {
    void (*schedule)(void *context, void (*task)(void *argument), void *argument);
    void *context;
} tn_scheduler;

/* Where an input's drawn elements lie. `high` is included for integers. */
typedef struct tn_input_range {
    const char *name;
    double low, high;
} tn_input_range;

/* Inputs that belong together, such as those of one .npz. */
typedef struct tn_feed_set {
    const char *name; /* For messages, or NULL. */
    const tn_named_tensor *feeds;
    int count;
} tn_feed_set;

/* Reads an .npy, an .npz, a TensorProto, or a folder of input_N.pb. Each tensor is for the input
 * that it names, or that its position does, and gets that input's dtype if it converts without
 * surprise. With `input`, there must be one tensor, and it is for that. The feeds belong to the
 * context. Only an archive or a folder that no `input` is given for has a name. */
TN_API tn_status tn_feeds_load(const tn_model *model, const char *path, const char *input,
                               tn_feed_set *set);
/* The same for what an .npz would hold. The feeds may go on borrowing the tensors. */
TN_API tn_status tn_feeds_convert(const tn_model *model, const tn_named_tensor *arrays, int count,
                                  tn_feed_set *set);

#define TN_RUNTIME_TENON "tenon"
#define TN_RUNTIME_FLOAT64 "float64"
#define TN_RUNTIME_ONNXRUNTIME "onnxruntime"
#define TN_RUNTIME_TENSORFLOW "tensorflow"

/* Stands for a model in the place of a runtime. `feeds` are in the order of the model's inputs.
 * `names` are all its outputs in their order, and then perhaps inner tensors, which may be left
 * NULL. Each result is a new one from tn_tensor_create or tn_collection_create, and tenon frees it.
 * TN_INVALID says that the model does not run on these feeds, and TN_UNSUPPORTED that the function
 * cannot tell; any other failure ends the call that it serves. */
typedef tn_status (*tn_run_function)(void *context, const tn_named_tensor *feeds, int feed_count,
                                     const char *const *names, int count, tn_tensor **results);

/* Who runs a model. ONNX Runtime and TensorFlow get a child process, which ends with the context.
 * One whose library does not load is TN_UNSUPPORTED. */
typedef struct tn_runtime_spec {
    const char *name;         /* One of those above; TN_RUNTIME_TENON if NULL. */
    bool is_optimised;        /* The runtime's own optimiser is on. */
    const char *library;      /* Its shared library or a folder that has it; NULL to search. */
    double timeout;           /* Seconds for one load or run; 0 is 60, and 1 more for each 10 MB. */
    tn_run_function function; /* If there is one, `name` is only for messages. */
    void *context;
} tn_runtime_spec;

/* Ends those processes sooner. Free the sessions that use them first. */
TN_API void tn_context_stop_runtimes(tn_context *context);

/* An input or an output of the first model, and its counterpart. */
typedef struct tn_name_pair {
    const char *first;
    const char *second; /* NULL leaves that to the names. */
    bool is_transposed; /* One has its channels first and the other last, whatever the sizes say. */
} tn_name_pair;

/* Whether a comparison's second model is meant to be coarser than the first. */
typedef enum tn_precision_mode {
    TN_DETECT_PRECISION, /* Its dtypes and quantisers decide. A clone of the first never is. */
    TN_SAME_PRECISION,
    TN_LOWER_PRECISION,
} tn_precision_mode;

typedef struct tn_run_options {
    int threads;              /* 0 is one for each core. */
    uint64_t seed;            /* For drawn inputs and random ops. */
    const char *device;       /* TN_CPU if NULL. A node with no kernel there runs on the CPU. */
    const char *kernel_label; /* Preferred where a node names none, such as "reference". */
    bool profile;
    const tn_named_tensor *feeds; /* Borrowed. An input with neither feed nor default is drawn. */
    int feed_count;
    int64_t max_iterations; /* A loop that needs more is TN_UNSUPPORTED; 0 is TN_MAX_ITERATIONS. */
    tn_scheduler scheduler; /* Gets up to `threads` - 1 tasks at a time. */

    const tn_input_range *ranges;
    int range_count;

    const char *second_device; /* For the second model of a comparison; `device` if NULL. */
    bool allows_tf32;          /* The GPU may round float32 factors to 10 bits of fraction. */

    /* Borrowed. A comparison checks each set together with `feeds`; a session takes at most one.
     * An input that is fed twice for one run is TN_INVALID. */
    const tn_feed_set *feed_sets;
    int feed_set_count;
    /* A session draws only inputs that have a range. Its run is TN_NOT_FOUND if another one that it
     * needs has neither feed nor default, and is not of optional type. */
    bool requires_feeds;

    const tn_runtime_spec *runtime;        /* tenon's own if NULL. */
    const tn_runtime_spec *second_runtime; /* For the second model; `runtime` if NULL. */
    const tn_name_pair *pairs;
    int pair_count;
    /* They take the place of a comparison's second model. Each is an output, an inner tensor or, if
     * it has no feed, an input. */
    const tn_named_tensor *saved;
    int saved_count;
    bool keeps_inner_tensors; /* For tn_session_tensor. */
    /* For a comparison of models whose every difference has been checked as a patch: if one small
     * run agrees, that is the verdict. It is proved if all those patches were. */
    bool runs_once, was_proved;
    tn_precision_mode precision;
} tn_run_options;

/* Where the nodes ran that were meant for another device than the CPU. Views, variables and control
 * flow, which compute nothing, are not counted. */
typedef struct tn_placement {
    int on_device;
    int for_shapes;      /* On the CPU, since they work on sizes, or on constants that it needs. */
    int on_cpu;          /* For want of a kernel, or because the node names that device. */
    const char *cpu_ops; /* The ops of those, as in "LSTM, TopK"; NULL if there are none. */
    int64_t uploads, downloads; /* Tensors copied, in all runs. */
} tn_placement;

/* A plan for running a model, which must not change while the session lives. */
typedef struct tn_session tn_session;

/* TN_UNSUPPORTED if a node that the outputs need has no kernel. */
TN_API tn_status tn_session_create(tn_model *model, const tn_run_options *options,
                                   tn_session **session);
TN_API void tn_session_free(tn_session *session);

/* For the runs from now on. The tensor is borrowed, and may have other sizes than the last. */
TN_API tn_status tn_session_feed(tn_session *session, const char *input, const tn_tensor *tensor);
/* The first run draws the inputs that have neither feed nor default, and later ones keep those. */
TN_API tn_status tn_session_run(tn_session *session);
/* After a run that succeeded: the graph's output of that index, or NULL past the last. It is valid
 * until the next run. */
TN_API const tn_tensor *tn_session_output(const tn_session *session, int index);
/* With the option `keeps_inner_tensors`, the same for any input or computed tensor of the main
 * graph that the outputs need. NULL for one that the runtime does not give, or that is no data. */
TN_API const tn_tensor *tn_session_tensor(const tn_session *session, const tn_value *value);
/* With the option `profile`: the time that the node has taken in all runs so far. */
TN_API double tn_session_seconds(const tn_session *session, const tn_node *node);
/* In the runs so far. */
TN_API tn_placement tn_session_placement(const tn_session *session);

/* An element passes if |a - b| <= atol + rtol * |a|, or if both are NaN. */
typedef struct tn_tolerance {
    bool has_rtol, has_atol; /* Without them, the dtype and the elements' magnitudes decide. */
    double rtol, atol;
} tn_tolerance;

typedef enum tn_verdict { TN_UNVERIFIED, TN_PASSED, TN_FAILED } tn_verdict;

/* Of a tensor b from a. All are NaN if it was not measured. */
typedef struct tn_deviation {
    double largest_error; /* max |a - b| */
    double cosine;
    double snr; /* 20 log10(|a| / |a - b|). It is -INFINITY if b alone has an Inf or a NaN. */
} tn_deviation;

/* A tensor of a coarser second model, after the casts or quantisers that follow its node. */
typedef struct tn_layer_error {
    const char *name; /* The first model's, unless only the second has it. */
    const char *op;
    const char *node; /* The second model's. */
    int order;        /* It rises with the second model's run. */
    bool is_output;
    int64_t count, non_finite; /* Its elements; those that are Inf or NaN in the second alone. */
    tn_deviation accumulated;
    tn_deviation own; /* With the first model's operands. */
} tn_layer_error;

/* On the inputs that failed, or else the first, unless others are far worse. */
typedef struct tn_precision_report {
    const char *kind;             /* Such as "float16" or "quantised". */
    const tn_layer_error *layers; /* By their own errors, the worst first. */
    int layer_count;
    const tn_layer_error *first_non_finite; /* Or NULL. */
} tn_precision_report;

/* Its strings belong to the first model; those that do not apply are NULL. */
typedef struct tn_verification {
    tn_verdict verdict;
    const char *reason; /* Why it did not pass. */
    const char *warning;
    const char *first_divergence; /* The earliest tensor of both models whose values differ. */
    int samples;                  /* Sets of inputs on which both ran. */
    double largest_error;         /* As a share of what the tolerance allows. */
    tn_placement placement;       /* Of both models' nodes. */
    /* If it failed: the inputs that show it, which belong to the first model too. NULL if it takes
     * none, or one is a sequence, a map or an empty optional. */
    const tn_named_tensor *counterexample;
    int counterexample_count;
    /* If two runtimes differ on one model: how far each is from it in float64, as a share of the
     * tolerance, and the name of the one that is clearly nearer, if one is. */
    bool has_float64_errors;
    double float64_errors[2];
    const char *nearer_runtime;
    const char
        *runtimes[2]; /* As in "onnxruntime=optimised 1.32.0", unless both are tenon's own. */

    /* What it rests on besides the runs. Where the models differ lies a window: a few nodes of
     * each. One that is not proved is sampled, or else left to the runs of the whole. */
    bool is_proved; /* It passed, and all is the same in structure or proved. */
    int same_nodes, proved_windows, sampled_windows, unchecked_windows;
    int bounded_proofs; /* Of the proved ones: those that hold at the sizes tried, not at all. */
    const char *doubt;  /* What stood in the way of the first proof that is missing. */
    const char *sizes;  /* Of the ordinary runs, such as "N=1; N=2". */
    const tn_precision_report *precision; /* NULL unless the second model is coarser. */
} tn_verification;

/* Infers both models, and compares the outputs of `a` with the tensors of the same names in `b`, on
 * the same inputs. Where the models differ, it proves or attacks that place. A difference is a
 * verdict, not a failure of the call. `b` may be NULL, for `a` on the second runtime or device, or
 * for saved tensors. The two may be of different formats. */
TN_API tn_status tn_verify(tn_model *a, tn_model *b, const tn_run_options *options,
                           tn_tolerance tolerance, tn_verification *verification);

typedef struct tn_tensor_error {
    const char *name;
    int64_t count, differing; /* Its elements, and those outside the tolerance. */
    double largest_error; /* As a share of the tolerance; infinite for another dtype or shape. */
    const tn_layer_error *layer; /* NULL unless the second model is coarser. */
} tn_tensor_error;

/* The same, and then calls `observe` for each tensor that both models have, in the order in which
 * `a` computes them on the last set of inputs. Little more than their live tensors is held. */
TN_API tn_status tn_verify_tensors(tn_model *a, tn_model *b, const tn_run_options *options,
                                   tn_tolerance tolerance,
                                   void (*observe)(void *observer, const tn_tensor_error *error),
                                   void *observer, tn_verification *verification);

/* "passed", "failed" or "unverified". */
TN_API const char *tn_verdict_name(tn_verdict verdict);

#endif
