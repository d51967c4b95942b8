#include "models.h"

#include "api/context.h"
#include "graph/text/text.h"

int models_setup(void **state)
{
    return tn_context_create((tn_context **)state) != TN_OK;
}

int models_teardown(void **state)
{
    tn_context_free(*state);
    return 0;
}

tn_model *model_from(void **state, const char *format, ...)
{
    tn_context *context = *state;
    tn_text text = {context->arena};
    va_list arguments;
    va_start(arguments, format);
    tn_text_vprintf(&text, format, arguments);
    va_end(arguments);

    tn_model *model = NULL;
    assert_ok(tn_text_read_model(context->arena, context->ops, text.data, text.size, &model));
    model->context = context;
    return model;
}

const tn_tensor *floats(void **state, tn_shape shape, const float *elements)
{
    tn_tensor *tensor = NULL;
    assert_ok(tn_tensor_create(*state, TN_FLOAT32, shape, elements, &tensor));
    return tensor;
}

const tn_tensor *first_output(tn_model *model, const tn_run_options *options)
{
    tn_session *session = NULL;
    assert_ok(tn_session_create(model, options, &session));
    assert_ok(tn_session_run(session));
    const tn_tensor *output = tn_tensor_copy(model->arena, tn_session_output(session, 0));
    tn_session_free(session);
    return output;
}
