/* What an op does, whatever its format calls it. Shape functions, kernels and rules are written
 * per kind. Each line gives a kind and its family: what is registered for a family serves every
 * kind in it. The numbers behind the names change with TN_ABI_VERSION. */
#ifndef TENON_KINDS_H
#define TENON_KINDS_H

/* clang-format off */
#define TN_KINDS(K) \
    K(OPAQUE, OPAQUE) /* No row describes the op. */ \
    K(CUSTOM, CUSTOM) /* A registered op with a shape function and kernels of its own. */ \
    /* Structure */ \
    K(INPUT, INPUT) \
    K(CONST, CONST) \
    K(CAPTURE, CAPTURE) \
    K(OUTPUT, OUTPUT) \
    K(UNCONNECTED, UNCONNECTED) \
    K(NO_OP, NO_OP) \
    K(IDENTITY, IDENTITY) \
    K(ASSERT, ASSERT) \
    K(CHECK_NUMERICS, CHECK_NUMERICS) \
    K(PRINT, PRINT) \
    /* Control flow, which the executor runs itself */ \
    K(CONTROL, CONTROL) \
    K(CALL, CONTROL) \
    K(CASE, CONTROL) \
    K(IF, CONTROL) \
    K(LOOP, CONTROL) \
    K(SCAN_LOOP, CONTROL) \
    K(WHILE, CONTROL) \
    K(ENTER, CONTROL) \
    K(EXIT, CONTROL) \
    K(LOOP_COND, CONTROL) \
    K(MERGE, CONTROL) \
    K(SWITCH, CONTROL) \
    K(NEXT_ITERATION, CONTROL) \
    /* Lists of tensors: TensorFlow's lists, arrays and stacks, ONNX's sequences and optionals */ \
    K(LIST_CONCAT, LIST_CONCAT) \
    K(LIST_FILL, LIST_FILL) \
    K(LIST_GET, LIST_GET) \
    K(LIST_INSERT, LIST_INSERT) \
    K(LIST_NEW, LIST_NEW) \
    K(LIST_QUERY, LIST_QUERY) \
    K(LIST_REMOVE, LIST_REMOVE) \
    K(LIST_RESIZE, LIST_RESIZE) \
    K(LIST_SET, LIST_SET) \
    K(LIST_STACK, LIST_STACK) \
    /* Variables */ \
    K(VARIABLE, VARIABLE) \
    K(VARIABLE_ASSIGN, VARIABLE_ASSIGN) \
    K(VARIABLE_QUERY, VARIABLE_QUERY) \
    K(VARIABLE_READ, VARIABLE_READ) \
    /* Classical machine learning */ \
    K(BINARISE, BINARISE) \
    K(LINEAR_MODEL, LINEAR_MODEL) \
    K(NORMALISE_ROWS, NORMALISE_ROWS) \
    K(SCALE_FEATURES, SCALE_FEATURES) \
    K(TREE_ENSEMBLE, TREE_ENSEMBLE) \
    /* Elementwise, one operand */ \
    K(UNARY, UNARY) \
    K(ABS, UNARY) \
    K(ACOS, UNARY) \
    K(ACOSH, UNARY) \
    K(ANGLE, UNARY) \
    K(ASIN, UNARY) \
    K(ASINH, UNARY) \
    K(ATAN, UNARY) \
    K(ATANH, UNARY) \
    K(BIT_COUNT, UNARY) \
    K(BIT_NOT, UNARY) \
    K(CEIL, UNARY) \
    K(CELU, UNARY) \
    K(CLAMP, UNARY) \
    K(COMPLEX_ABS, UNARY) \
    K(CONJUGATE, UNARY) \
    K(COS, UNARY) \
    K(COSH, UNARY) \
    K(ELU, UNARY) \
    K(ERF, UNARY) \
    K(ERFC, UNARY) \
    K(EXP, UNARY) \
    K(EXPM1, UNARY) \
    K(FLOOR, UNARY) \
    K(GELU, UNARY) \
    K(GELU_TANH, UNARY) \
    K(HARD_SIGMOID, UNARY) \
    K(HARD_SWISH, UNARY) \
    K(IMAGINARY_PART, UNARY) \
    K(IS_FINITE, UNARY) \
    K(IS_INF, UNARY) \
    K(IS_NAN, UNARY) \
    K(LEAKY_RELU, UNARY) \
    K(LOG, UNARY) \
    K(LOG1P, UNARY) \
    K(LOG_GAMMA, UNARY) \
    K(MISH, UNARY) \
    K(NEG, UNARY) \
    K(NOT, UNARY) \
    K(REAL_PART, UNARY) \
    K(RECIPROCAL, UNARY) \
    K(RELU, UNARY) \
    K(ROUND, UNARY) \
    K(RSQRT, UNARY) \
    K(SELU, UNARY) \
    K(SHRINK, UNARY) \
    K(SIGMOID, UNARY) \
    K(SIGN, UNARY) \
    K(SIN, UNARY) \
    K(SINH, UNARY) \
    K(SOFTPLUS, UNARY) \
    K(SOFTSIGN, UNARY) \
    K(SQRT, UNARY) \
    K(SQUARE, UNARY) \
    K(SWISH, UNARY) \
    K(TAN, UNARY) \
    K(TANH, UNARY) \
    K(THRESHOLDED_RELU, UNARY) \
    K(BITCAST, BITCAST) \
    K(CAST, CAST) \
    K(CLIP, CLIP) \
    /* Elementwise with broadcasting; more than two operands are folded from the left */ \
    K(BINARY, BINARY) \
    K(ADD, BINARY) \
    K(AND, BINARY) \
    K(ATAN2, BINARY) \
    K(AVERAGE, BINARY) \
    K(BIT_AND, BINARY) \
    K(BIT_OR, BINARY) \
    K(BIT_XOR, BINARY) \
    K(DIV, BINARY) \
    K(DIV_NO_NAN, BINARY) \
    K(EQUAL, BINARY) \
    K(FLOOR_DIV, BINARY) \
    K(FLOOR_MOD, BINARY) \
    K(GREATER, BINARY) \
    K(GREATER_EQUAL, BINARY) \
    K(LESS, BINARY) \
    K(LESS_EQUAL, BINARY) \
    K(LOG_ADD_EXP, BINARY) \
    K(MAKE_COMPLEX, BINARY) \
    K(MAXIMUM, BINARY) \
    K(MINIMUM, BINARY) \
    K(MOD, BINARY) \
    K(MUL, BINARY) \
    K(MUL_NO_NAN, BINARY) \
    K(NOT_EQUAL, BINARY) \
    K(OR, BINARY) \
    K(POW, BINARY) \
    K(PRELU, BINARY) \
    K(SHIFT, BINARY) \
    K(SHIFT_LEFT, BINARY) \
    K(SHIFT_RIGHT, BINARY) \
    K(SQUARED_DIFFERENCE, BINARY) \
    K(SUB, BINARY) \
    K(TRUNCATE_DIV, BINARY) \
    K(TRUNCATE_MOD, BINARY) \
    K(XDIVY, BINARY) \
    K(XLOG1PY, BINARY) \
    K(XLOGY, BINARY) \
    K(XOR, BINARY) \
    K(BIAS_ADD, BIAS_ADD) \
    K(SELECT, SELECT) \
    /* Reductions */ \
    K(REDUCE, REDUCE) \
    K(REDUCE_ALL, REDUCE) \
    K(REDUCE_ANY, REDUCE) \
    K(REDUCE_L1, REDUCE) \
    K(REDUCE_L2, REDUCE) \
    K(REDUCE_LOG_SUM, REDUCE) \
    K(REDUCE_LOG_SUM_EXP, REDUCE) \
    K(REDUCE_MAX, REDUCE) \
    K(REDUCE_MEAN, REDUCE) \
    K(REDUCE_MIN, REDUCE) \
    K(REDUCE_PROD, REDUCE) \
    K(REDUCE_SUM, REDUCE) \
    K(REDUCE_SUM_SQUARE, REDUCE) \
    K(CUMULATE, CUMULATE) \
    K(SEGMENT_REDUCE, SEGMENT_REDUCE) \
    /* Order */ \
    K(ARG_EXTREME, ARG_EXTREME) \
    K(ARG_MAX, ARG_EXTREME) \
    K(ARG_MIN, ARG_EXTREME) \
    K(BUCKETISE, BUCKETISE) \
    K(IN_TOP_K, IN_TOP_K) \
    K(SEARCH_SORTED, SEARCH_SORTED) \
    K(TOP_K, TOP_K) \
    /* Square matrices */ \
    K(DETERMINANT, DETERMINANT) \
    K(MATRIX_INVERSE, MATRIX_INVERSE) \
    /* Chance */ \
    K(DROPOUT, DROPOUT) \
    K(MULTINOMIAL, MULTINOMIAL) \
    K(RANDOM, RANDOM) \
    /* Quantisation by a scale and a zero point */ \
    K(DEQUANTISE, DEQUANTISE) \
    K(DYNAMIC_QUANTISE, DYNAMIC_QUANTISE) \
    K(FAKE_QUANTISE, FAKE_QUANTISE) \
    K(QUANTISE, QUANTISE) \
    K(QUANTISED_ATTENTION, QUANTISED_ATTENTION) \
    K(QUANTISED_LSTM, QUANTISED_LSTM) \
    K(QUANTISED_OP, QUANTISED_OP) \
    K(QUANTISED_PRODUCT, QUANTISED_PRODUCT) \
    /* Weights of a few bits, with a scale for each block of them */ \
    K(PACKED_GATHER, PACKED_GATHER) \
    K(PACKED_MATMUL, PACKED_MATMUL) \
    /* Quantisation by a range, whose ends travel beside the codes */ \
    K(RANGED_DEQUANTISE, RANGED_DEQUANTISE) \
    K(RANGED_OP, RANGED_OP) \
    K(RANGED_QUANTISE, RANGED_QUANTISE) \
    K(REQUANTISATION_RANGE, REQUANTISATION_RANGE) \
    K(REQUANTISE, REQUANTISE) \
    /* Generators */ \
    K(SHAPE, SHAPE) \
    K(SHAPE_N, SHAPE_N) \
    K(BROADCAST_SHAPES, BROADCAST_SHAPES) \
    K(FILL, FILL) \
    K(FILL_LIKE, FILL_LIKE) \
    K(EYE, EYE) \
    K(RANGE, RANGE) \
    K(LIN_SPACE, LIN_SPACE) \
    K(ONE_HOT, ONE_HOT) \
    /* The same elements in another shape */ \
    K(VIEW, VIEW) \
    K(FLATTEN, VIEW) \
    K(RESHAPE, VIEW) \
    K(SQUEEZE, VIEW) \
    K(UNSQUEEZE, VIEW) \
    K(ENSURE_SHAPE, ENSURE_SHAPE) \
    /* Movement */ \
    K(BAND_PART, BAND_PART) \
    K(BATCH_TO_SPACE, BATCH_TO_SPACE) \
    K(CONCAT, CONCAT) \
    K(CONJUGATE_TRANSPOSE, CONJUGATE_TRANSPOSE) \
    K(DEPTH_TO_SPACE, DEPTH_TO_SPACE) \
    K(DIAGONAL, DIAGONAL) \
    K(DIAGONAL_PART, DIAGONAL_PART) \
    K(EXPAND, EXPAND) \
    K(GATHER, GATHER) \
    K(GATHER_ELEMENTS, GATHER_ELEMENTS) \
    K(PAD, PAD) \
    K(REVERSE, REVERSE) \
    K(REVERSE_SEQUENCE, REVERSE_SEQUENCE) \
    K(ROLL, ROLL) \
    K(SLICE, SLICE) \
    K(SPACE_TO_BATCH, SPACE_TO_BATCH) \
    K(SPACE_TO_DEPTH, SPACE_TO_DEPTH) \
    K(SPLIT, SPLIT) \
    K(TILE, TILE) \
    K(TRANSPOSE, TRANSPOSE) \
    /* Indexing */ \
    K(CACHE_UPDATE, CACHE_UPDATE) \
    K(GATHER_ND, GATHER_ND) \
    K(INVERT_PERMUTATION, INVERT_PERMUTATION) \
    K(SCATTER_ELEMENTS, SCATTER_ELEMENTS) \
    K(SCATTER_ND, SCATTER_ND) \
    K(SLICE_UPDATE, SLICE_UPDATE) \
    K(SPARSE_TO_DENSE, SPARSE_TO_DENSE) \
    K(UNRAVEL_INDEX, UNRAVEL_INDEX) \
    /* Sizes that depend on the data */ \
    K(COMPRESS, COMPRESS) \
    K(LIST_DIFF, LIST_DIFF) \
    K(NON_ZERO, NON_ZERO) \
    K(PARTITION, PARTITION) \
    K(STITCH, STITCH) \
    K(UNIQUE, UNIQUE) \
    /* Products */ \
    K(CONV, CONV) \
    K(CONV_TRANSPOSE, CONV_TRANSPOSE) \
    K(DEFORM_CONV, DEFORM_CONV) \
    K(EINSUM, EINSUM) \
    K(MATMUL, MATMUL) \
    /* Layers */ \
    K(POOL, POOL) \
    K(AVERAGE_POOL, POOL) \
    K(LP_POOL, POOL) \
    K(MAX_POOL, POOL) \
    K(UNPOOL, UNPOOL) \
    K(EXTRACT_PATCHES, EXTRACT_PATCHES) \
    K(SUM_PATCHES, SUM_PATCHES) \
    K(BATCH_NORM, BATCH_NORM) \
    K(GLOBAL_NORM, GLOBAL_NORM) \
    K(GROUP_NORM, GROUP_NORM) \
    K(LAYER_NORM, LAYER_NORM) \
    K(RMS_NORM, LAYER_NORM) \
    K(AXES_NORM, AXES_NORM) \
    K(LOCAL_RESPONSE_NORM, LOCAL_RESPONSE_NORM) \
    K(SOFTMAX, SOFTMAX) \
    K(HARDMAX, HARDMAX) \
    K(CLASS_LOSS, CLASS_LOSS) \
    /* Sequences */ \
    K(RECURRENT, RECURRENT) \
    K(GRU, RECURRENT) \
    K(LSTM, RECURRENT) \
    K(RNN, RECURRENT) \
    K(ATTENTION, ATTENTION) \
    K(ROTARY_EMBEDDING, ROTARY_EMBEDDING) \
    /* Sampling images, and boxes on them */ \
    K(RESIZE, RESIZE) \
    K(AFFINE_GRID, AFFINE_GRID) \
    K(GRID_SAMPLE, GRID_SAMPLE) \
    K(CROP_AND_RESIZE, CROP_AND_RESIZE) \
    K(ROI_ALIGN, ROI_ALIGN) \
    K(ROI_POOL, ROI_POOL) \
    K(NON_MAX_SUPPRESSION, NON_MAX_SUPPRESSION) \
    K(BEST_DETECTIONS, BEST_DETECTIONS) \
    /* Signals */ \
    K(FOURIER, FOURIER) \
    K(SHORT_TIME_FOURIER, SHORT_TIME_FOURIER) \
    K(COSINE_WINDOW, COSINE_WINDOW) \
    K(MEL_WEIGHTS, MEL_WEIGHTS) \
    K(SPECTROGRAM, SPECTROGRAM) \
    K(MEL_CEPSTRUM, MEL_CEPSTRUM) \
    /* End of the list */

#define TN_KIND_ENUMERATOR(kind, family) TN_##kind,
typedef enum tn_kind { TN_KINDS(TN_KIND_ENUMERATOR) TN_KIND_COUNT } tn_kind;
#undef TN_KIND_ENUMERATOR
/* clang-format on */

#endif
