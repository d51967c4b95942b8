/* A fixture for tests of the file formats: a scratch folder, and files typed as protobuf text. */
#ifndef TN_TESTS_PROTO_FILES_H
#define TN_TESTS_PROTO_FILES_H

#include "proto/proto.h"
#include "proto/text.h"
#include "unit.h"

extern const tn_schema tn_tf__graph__descriptor, tn_onnx__model__descriptor;

typedef struct files {
    tn_arena *arena;
    tn_ops *ops;
    const char *folder;
} files;

int files_setup(void **state);
int files_teardown(void **state);
#define FILE_TEST(test) cmocka_unit_test_setup_teardown(test, files_setup, files_teardown)

/* Of a string literal, which may hold NULs. */
#define BYTES(literal) ((tn_bytes){(const uint8_t *)(literal), sizeof(literal) - 1})

const char *files_path(files *f, const char *name);
bool files_exist(files *f, const char *name);
/* These return the path, and make a folder that the name starts with. */
const char *files_put(files *f, const char *name, tn_bytes contents);
const char *files_put_text(files *f, const char *name, const char *text);
tn_bytes files_get(files *f, const char *name);
/* The binary encoding, by protobuf-c. */
tn_bytes files_encode(files *f, const tn_schema *schema, const char *text);

tn_status files_try(files *f, const char *name, tn_model **model);
tn_model *files_read(files *f, const char *name);
/* Encodes the text, and reads it as a file. */
tn_status files_try_encoded(files *f, const tn_schema *schema, const char *text);
tn_model *files_read_encoded(files *f, const tn_schema *schema, const char *text);

void assert_same_bytes(tn_bytes got, tn_bytes wanted);
/* Writing the model gives the message that `text` describes. */
void assert_written_as(files *f, const tn_model *model, const char *text);
/* `elements` are the tensor's, as "%g" prints them or in quotes, with a space between. */
void assert_tensor(files *f, const tn_tensor *tensor, const char *type, const char *elements);

tn_value *value_named(const tn_graph *graph, const char *name);
const tn_tensor *tensor_attr(const tn_graph *graph, const char *value, const char *attr);

#endif
