/* What a failure's message says. A smaller model fails with other names, sizes and numbers in it.
 */
#include <ctype.h>
#include <strings.h>

#include "api/reduce/shrink.h"
#include "graph/validity.h"

#define SEPARATORS " \t\r\n'\"`()[]{}<>,;:="

typedef TN_VEC(const char *) words;

tn_lexicon tn_lexicon_of(tn_arena *arena, const tn_graph *graph)
{
    tn_lexicon lexicon = {arena, .dims = &graph->model->dims->by_name};
    tn_nodes nodes = tn_all_nodes(arena, graph);
    for (int n = 0; n < nodes.count; n++) {
        tn_node *node = nodes.at[n];
        *tn_map_slot(arena, &lexicon.ops, node->op_name) = node;
        *tn_map_slot(arena, &lexicon.names, node->name) = node;
        for (int i = 0; i < node->outputs.count; i++)
            *tn_map_slot(arena, &lexicon.names, node->outputs.at[i]->name) = node;
    }
    return lexicon;
}

static bool may_vary(const tn_lexicon *lexicon, const char *word)
{
    if (tn_map_get(&lexicon->ops, word))
        return false;
    return !(isalpha((unsigned char)*word) || *word & 0x80) || strchr(word, '/') ||
           strcasecmp(word, "nan") == 0 || strcasecmp(word, "inf") == 0 ||
           tn_map_get(&lexicon->names, word) || tn_map_get(lexicon->dims, word);
}

static words lasting_words(tn_arena *arena, const tn_lexicon *lexicon, const char *message)
{
    words lasting = {0};
    for (char *rest = tn_strdup(arena, message), *word; (word = strsep(&rest, SEPARATORS));) {
        for (char *end = strchr(word, 0); end > word && end[-1] == '.';)
            *--end = 0;
        if (!may_vary(lexicon, word))
            TN_PUSH(arena, lasting, word);
    }
    return lasting;
}

/* One may have a clause more, such as the sizes at which it failed, but no word in place of
 * another. */
static bool is_most_of(words part, words whole)
{
    int matched = 0;
    for (int i = 0; i < whole.count && matched < part.count; i++)
        matched += tn_streq(whole.at[i], part.at[matched]);
    return matched == part.count && 3 * part.count >= 2 * whole.count;
}

bool tn_is_same_failure(const tn_lexicon *lexicon, const char *a, const char *b)
{
    tn_arena *scratch = tn_arena_new(lexicon->arena);
    words x = lasting_words(scratch, lexicon, a), y = lasting_words(scratch, lexicon, b);
    bool is_same = is_most_of(x, y) || is_most_of(y, x);
    tn_arena_free(scratch);
    return is_same;
}

/* Where the text last has the name as a whole word, or NULL. A number must stand in quotes. */
static const char *last_mention(const char *text, const char *name)
{
    const char *last = NULL;
    size_t size = strlen(name);
    for (const char *at = text; size > 0 && (at = strstr(at, name)); at++) {
        bool starts = isdigit((unsigned char)*name) ? at > text && strchr("'\"", at[-1])
                                                    : at == text || strchr(SEPARATORS, at[-1]);
        if (starts && strchr(SEPARATORS, at[size + (at[size] == '.')]))
            last = at;
    }
    return last;
}

/* That an output is wrong says little about where. */
static const tn_node *named_node(const tn_graph *graph, const char *text)
{
    const tn_node *named = NULL;
    const char *latest = NULL;
    TN_EACH_NODE (node, graph) {
        for (int i = -1; i < node->outputs.count && !tn_is_leaf(node); i++) {
            const tn_value *value = tn_output(node, (int)tn_max(i, 0));
            const char *name = i < 0 ? node->name : value->name;
            bool is_output =
                value && value->output_count > 0 && tn_streq(name, tn_value_stem(value));
            const char *at = is_output ? NULL : last_mention(text, name);
            if (at && (!latest || at > latest)) {
                latest = at;
                named = node;
            }
        }
    }
    return named;
}

const tn_node *tn_doubtful_node(const tn_graph *graph)
{
    TN_EACH_NODE (node, graph)
        if (!tn_is_leaf(node) &&
            (!node->op || tn_validate_node(node) != TN_OK || tn_check_kernel(node) != TN_OK))
            return node;
    return NULL;
}

const tn_node *tn_blamed_node(const tn_graph *graph, const char *text)
{
    const tn_node *named = named_node(graph, text);
    TN_EACH_NODE (node, graph)
        if (!named && !tn_is_leaf(node) && last_mention(text, node->op_name))
            named = node;
    return named;
}
