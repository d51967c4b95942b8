/* The nodes that a loader runs to give the variables their values, and that save them again. */
#include <stdlib.h>

#include "proto/saved_model/writer.h"

enum { SMALLEST_SPILLED = 1024 }; /* Smaller ones may be sizes, which must stay constant. */

TnTf__SavedCollection *tn_add_collection(tn_saved_writer *w, const char *name)
{
    TnTf__SavedCollectionEntry *entry = TN_MESSAGE(w->arena, tn_tf__saved_collection_entry, NULL);
    entry->key = (char *)name;
    entry->value = TN_MESSAGE(w->arena, tn_tf__saved_collection, NULL);
    TN_APPEND(w->arena, w->message, collection_def, entry);
    return entry->value;
}

static TnTf__DataType dtype_of(tn_saved_value value)
{
    return tn_dtype_code(TN_TENSORFLOW, value.tensor->dtype);
}

static char *name_below(tn_saved_writer *w, const TnTf__Node *node, const char *leaf)
{
    return tn_saved_name(w, tn_format(w->arena, "%s/%s", node->name, leaf));
}

void tn_spill_constants(tn_saved_writer *w)
{
    for (int i = 0; i < w->constants.count; i++) {
        tn_saved_value c = w->constants.at[i];
        if (!c.node->name || tn_tensor_stored_bytes(c.tensor) < SMALLEST_SPILLED)
            continue;
        TnTf__Node *handle =
            tn_saved_node(w, name_below(w, c.node, "weights"), "VarHandleOp", NULL);
        tn_add_raw_dtype(w->arena, handle, "dtype", dtype_of(c));
        tn_add_raw_attr(w->arena, handle, "shape", TN_TF__VALUE__VALUE_SHAPE)->shape =
            tn_tf_write_shape(w->arena, c.tensor->shape);
        tn_add_raw_attr(w->arena, handle, "shared_name", TN_TF__VALUE__VALUE_S)->s =
            tn_raw_bytes(handle->name);
        TN_PUSH(w->arena, w->restored, (tn_saved_value){handle, c.tensor});

        c.node->op = "ReadVariableOp";
        c.node->n_attr = 0;
        TN_APPEND(w->arena, c.node, input, handle->name);
        tn_add_raw_dtype(w->arena, c.node, "dtype", dtype_of(c));
    }
}

static int by_key(const void *a, const void *b)
{
    return strcmp(((const tn_saved_value *)a)->key, ((const tn_saved_value *)b)->key);
}

/* The collection tells Python's loaders and the converters which resources are variables. */
static void list_variable(tn_saved_writer *w, TnTf__SavedBytes *list, const TnTf__Node *handle,
                          const TnTf__Node *assignment, const TnTf__Node *read)
{
    TnTf__SavedVariable *variable = TN_MESSAGE(w->arena, tn_tf__saved_variable, NULL);
    variable->variable_name = tn_format(w->arena, "%s:0", handle->name);
    variable->initializer_name = assignment->name;
    variable->snapshot_name = tn_format(w->arena, "%s:0", read->name);
    TN_SET(variable, is_resource, tn_streq(handle->op, "VarHandleOp"));
    uint8_t *bytes = tn_alloc(w->arena, protobuf_c_message_get_packed_size(&variable->base), 1);
    TN_APPEND(w->arena, list, value,
              (ProtobufCBinaryData){protobuf_c_message_pack(&variable->base, bytes), bytes});
}

typedef struct saver {
    TnTf__Node *restore, *restored, *save;
    TnTf__List *dtypes;
    TnTf__SavedBytes *variables;
} saver;

/* The keys come just before the values, by their keys in the checkpoint. */
static void add_table(tn_saved_writer *w, const saver *s, int index)
{
    const tn_saved_value *columns = &w->restored.at[index];
    TnTf__Node *fill = columns->node;
    char *table = fill->input[0];
    TnTf__Node *export = tn_saved_node(
        w, name_below(w, fill, "export"),
        tn_has_ending(fill->op, "V2") ? "LookupTableExportV2" : "LookupTableExport", table, NULL);
    fill->n_input = 0;
    TN_APPEND(w->arena, fill, input, table);
    for (int i = 0; i < 2; i++) {
        TN_APPEND(w->arena, fill, input, tn_format(w->arena, "%s:%d", s->restore->name, index + i));
        tn_add_raw_dtype(w->arena, export, i ? "Tvalues" : "Tkeys", dtype_of(columns[i]));
        TN_APPEND(w->arena, s->save, input, tn_format(w->arena, "%s:%d", export->name, i));
        TN_APPEND(w->arena, s->dtypes, type, dtype_of(columns[i]));
    }
    TN_APPEND(w->arena, s->restored, input, tn_format(w->arena, "^%s", fill->name));
}

static void add_variable(tn_saved_writer *w, const saver *s, int index)
{
    tn_saved_value v = w->restored.at[index];
    bool is_ref = !tn_streq(v.node->op, "VarHandleOp");
    TnTf__Node *assignment = tn_saved_node(
                   w, name_below(w, v.node, "Assign"), is_ref ? "Assign" : "AssignVariableOp",
                   v.node->name, tn_format(w->arena, "%s:%d", s->restore->name, index), NULL),
               *read = tn_saved_node(w, name_below(w, v.node, "read"),
                                     is_ref ? "Identity" : "ReadVariableOp", v.node->name, NULL);
    tn_add_raw_dtype(w->arena, assignment, is_ref ? "T" : "dtype", dtype_of(v));
    tn_add_raw_dtype(w->arena, read, is_ref ? "T" : "dtype", dtype_of(v));
    if (is_ref)
        tn_add_raw_attr(w->arena, assignment, "validate_shape", TN_TF__VALUE__VALUE_B)->b = false;
    TN_APPEND(w->arena, s->restored, input, tn_format(w->arena, "^%s", assignment->name));
    TN_APPEND(w->arena, s->save, input, read->name);
    TN_APPEND(w->arena, s->dtypes, type, dtype_of(v));
    list_variable(w, s->variables, v.node, assignment, read);
}

void tn_add_saver(tn_saved_writer *w)
{
    tn_arena *arena = w->arena;
    for (int i = 0; i < w->restored.count; i++) { /* No node's name has a colon. */
        tn_saved_value *v = &w->restored.at[i];
        v->key = v->operand ? tn_format(arena, "%s:%d", v->node->name, v->operand) : v->node->name;
    }
    qsort(w->restored.at, (size_t)w->restored.count, sizeof *w->restored.at, by_key);
    tn_tensor *keys = tn_tensor_new(arena, TN_STRING, TN_SHAPE_OF(w->restored.count)),
              *slices = tn_tensor_new(arena, TN_STRING, TN_SHAPE_OF(w->restored.count));
    for (int i = 0; i < w->restored.count; i++) {
        const char *key = w->restored.at[i].key;
        ((tn_string *)keys->data)[i] = (tn_string){key, strlen(key)};
        ((tn_string *)slices->data)[i] = (tn_string){"", 0};
    }
    char *file = tn_saved_word(w, "save/Const", "model")->name,
         *names = tn_saved_constant(w, "save/tensor_names", keys)->name,
         *parts = tn_saved_constant(w, "save/shape_and_slices", slices)->name;
    saver s = {
        tn_saved_node(w, tn_saved_name(w, "save/RestoreV2"), "RestoreV2", file, names, parts, NULL),
        tn_saved_node(w, tn_saved_name(w, "save/restore_all"), "NoOp", NULL),
        tn_saved_node(w, tn_saved_name(w, "save/SaveV2"), "SaveV2", file, names, parts, NULL),
        TN_MESSAGE(arena, tn_tf__list, NULL), TN_MESSAGE(arena, tn_tf__saved_bytes, NULL)};
    for (int i = 0; i < w->restored.count; i++)
        if (w->restored.at[i].operand < 2)
            (w->restored.at[i].operand ? add_table : add_variable)(w, &s, i);
    tn_add_raw_attr(arena, s.restore, "dtypes", TN_TF__VALUE__VALUE_LIST)->list = s.dtypes;
    tn_add_raw_attr(arena, s.save, "dtypes", TN_TF__VALUE__VALUE_LIST)->list = s.dtypes;
    tn_add_collection(w, "variables")->bytes_list = s.variables;

    TnTf__Node *saved = tn_saved_node(w, tn_saved_name(w, "save/control_dependency"), "Identity",
                                      file, tn_format(arena, "^%s", s.save->name), NULL);
    tn_add_raw_dtype(arena, saved, "T", TN_TF__DATA_TYPE__DT_STRING);
    TnTf__SavedSaver *def = w->message->saver_def = TN_MESSAGE(arena, tn_tf__saved_saver, NULL);
    def->filename_tensor_name = tn_format(arena, "%s:0", file);
    def->save_tensor_name = tn_format(arena, "%s:0", saved->name);
    def->restore_op_name = s.restored->name;
    TN_SET(def, version, TN_TF__SAVER_VERSION__V2);
}
