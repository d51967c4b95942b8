/* A glimpse of a tensor or a collection that a run gave. */
#include "command.h"

enum { SHOWN = 6, SHOWN_ITEMS = 2, SHOWN_BYTES = 40 };

static const char *const structure_names[] = {
    [TN_MAP] = "map", [TN_SEQUENCE] = "sequence", [TN_OPTIONAL] = "optional"};

static int64_t length_of(const tn_tensor *collection)
{
    return tn_tensor_structure(collection) == TN_MAP
               ? tn_tensor_count(tn_collection_item(collection, 0))
               : tn_collection_count(collection);
}

static void print_element(const tn_tensor *tensor, int64_t index)
{
    tn_dtype dtype = tn_tensor_dtype(tensor);
    if (dtype == TN_STRING) {
        tn_string string;
        tn_tensor_read(tensor, index, 1, &string);
        bool is_long = string.size > SHOWN_BYTES;
        int size = is_long ? SHOWN_BYTES : (int)string.size;
        say(" \"%s%s\"", printable(formatted("%.*s", size, size ? string.data : "")),
            is_long ? "..." : "");
    } else if (dtype < TN_UINT64) {
        say(" %" PRId64, tn_tensor_integer(tensor, index));
    } else if (tn_dtype_in(dtype, TN_REALS | TN_NARROW)) {
        say(" %g", tn_tensor_real(tensor, index));
    }
}

static void print_map(const tn_tensor *map)
{
    say(" {");
    for (int64_t i = 0; i < length_of(map) && i < SHOWN; i++) {
        print_element(tn_collection_item(map, 0), i);
        say(":");
        print_element(tn_collection_item(map, 1), i);
    }
    say(length_of(map) > SHOWN ? " ... }" : " }");
}

static void print_tensor(const tn_tensor *tensor)
{
    say(" %s ", type_text(tn_tensor_dtype(tensor), tn_tensor_shape(tensor)));
    for (int64_t i = 0; i < tn_tensor_count(tensor) && i < SHOWN; i++)
        print_element(tensor, i);
    say(tn_tensor_count(tensor) > SHOWN ? " ..." : "");
}

/* A TensorFlow list may have gaps, and hold lists to any depth. */
static void print_value(const tn_tensor *value, int within)
{
    tn_structure structure = tn_tensor_structure(value);
    if (!structure || (int)structure >= within) {
        print_tensor(value);
    } else if (structure == TN_MAP) {
        print_map(value);
    } else {
        say(" %s of %" PRId64 " ", structure_names[structure], length_of(value));
        for (int64_t i = 0; i < SHOWN_ITEMS && tn_collection_item(value, i); i++)
            print_value(tn_collection_item(value, i), structure);
        say(length_of(value) > SHOWN_ITEMS ? " ..." : "");
    }
}

void print_data(const char *name, const tn_tensor *value)
{
    say("%s ", printable(name));
    print_value(value, TN_OPTIONAL + 1);
    say("\n");
}

json_t *json_of_data(const tn_tensor *value)
{
    json_t *type = json_described(tn_tensor_dtype(value), tn_tensor_shape(value));
    if (tn_tensor_structure(value)) {
        json_put(type, "structure", json_string(structure_names[tn_tensor_structure(value)]));
        json_put(type, "length", json_integer(length_of(value)));
    }
    return type;
}
