/* The parser of .rules files. Patterns, guards and replacements are all expressions. */
#include <ctype.h>

#include "graph/schema.h"
#include "graph/text/text.h"
#include "passes/rules/rules.h"

enum { DEEPEST_TERM = 64, MOST_TERMS = 512 };

typedef struct tn_rule_reader {
    tn_scanner s;
    tn_pass_registry *registry;
    bool skims;
    const char *pass;
    TN_VEC(tn_option_spec) options;
    tn_text_rule *rule;
    enum { PATTERN, GUARD, RESULT } part;
    int depth, terms;
    const char *reason; /* What the latest function or option gives a guard. */
} reader;

/* By rising precedence. */
enum { OR, AND, NOT, COMPARISON, JOIN, SUM, PRODUCT, NEGATION };

static const struct infix {
    const char *sign;
    int level;
} infixes[] = {{"or", OR},         {"and", AND},       {"==", COMPARISON}, {"!=", COMPARISON},
               {"<=", COMPARISON}, {">=", COMPARISON}, {"<", COMPARISON},  {">", COMPARISON},
               {"++", JOIN},       {"+", SUM},         {"-", SUM},         {"*", PRODUCT},
               {"/", PRODUCT}};

static tn_status read_level(reader *r, int least, tn_ast **term);

static tn_ast *new_term(reader *r, tn_ast_form form)
{
    tn_ast *term = TN_NEW(r->s.arena, tn_ast);
    term->form = form;
    r->terms++;
    return term;
}

const tn_rule_function *tn_find_rule_function(const tn_pass_registry *registry, const char *word)
{
    const tn_rule_function *tables[] = {tn_basic_functions, tn_library_functions};
    for (int i = 0; i < TN_COUNT(tables); i++)
        for (const tn_rule_function *function = tables[i]; function->name; function++)
            if (tn_streq(function->name, word))
                return function;
    return tn_map_get(&registry->functions, word);
}

static tn_ast *call_of(reader *r, const char *word, tn_ast *a, tn_ast *b)
{
    tn_ast *call = new_term(r, TN_AST_CALL);
    call->function = tn_find_rule_function(r->registry, word);
    TN_PUSH(r->s.arena, call->arguments, a);
    if (b)
        TN_PUSH(r->s.arena, call->arguments, b);
    return call;
}

static tn_name *find_name(const reader *r, const char *word)
{
    for (int i = 0; i < r->rule->names.count; i++)
        if (*word && tn_streq(r->rule->names.at[i]->word, word))
            return r->rule->names.at[i];
    return NULL;
}

static tn_status add_name(reader *r, const char *word, tn_name **name)
{
    if (find_name(r, word))
        return tn_scan_fail(&r->s, "the name '%s' is already in use", word);
    if (r->rule->names.count == TN_MOST_NAMES)
        return tn_scan_fail(&r->s, "a rule may have %d names", TN_MOST_NAMES);
    *name = TN_DUP(r->s.arena, tn_name, (&(tn_name){word, r->rule->names.count}), 1);
    TN_PUSH(r->s.arena, r->rule->names, *name);
    return TN_OK;
}

static bool comes(reader *r, const char *token)
{
    return tn_scan_peek(&r->s) == *token && tn_scan_accept((tn_scanner[]){r->s}, token);
}

/* The text from `start` on, on one line and without comments, after a preamble. */
static const char *text_since(reader *r, const char *preamble, const char *start)
{
    char *text = tn_alloc(r->s.arena, strlen(preamble) + (size_t)(r->s.next - start) + 1, 1);
    char *first = stpcpy(text, preamble), *next = first;
    for (tn_scanner s = {NULL, start, start, r->s.next}; !tn_scan_done(&s);) {
        const char *c = s.next;
        if (next > first)
            *next++ = ' ';
        for (bool quoted = false; c < s.end && (quoted || !(tn_is_space(*c) || *c == '#'));)
            quoted ^= (*next++ = *c++) == '"';
        s.next = c;
    }
    return text;
}

/* What follows the word that comes next, which may have `joiner` inside. */
static tn_scanner after_word(reader *r, char joiner)
{
    char first = tn_scan_peek(&r->s);
    tn_scanner s = r->s;
    bool is_word = tn_is_word_character(first) && first > '9';
    while (is_word && s.next < s.end && (tn_is_word_character(*s.next) || *s.next == joiner))
        s.next++;
    return s;
}

static tn_status read_word(reader *r, char joiner, const char **word)
{
    tn_scanner after = after_word(r, joiner);
    if (after.next == r->s.next)
        return tn_scan_fail(&r->s, "expected a name");
    *word = tn_strndup(r->s.arena, r->s.next, (size_t)(after.next - r->s.next));
    r->s = after;
    return TN_OK;
}

static tn_status read_string(reader *r, const char **string)
{
    tn_text text = {r->s.arena};
    TN_TRY(tn_scan_string(&r->s, &text));
    *string = tn_text_string(&text);
    return TN_OK;
}

/* Consumes `word =`, if that comes next. */
static const char *accept_label(reader *r)
{
    tn_scanner after = after_word(r, '_');
    const char *word = NULL;
    if (tn_scan_peek(&after) == '=' && !tn_scan_accept(&after, "==") &&
        isalpha((unsigned char)*r->s.next) && read_word(r, '_', &word) == TN_OK)
        tn_scan_accept(&r->s, "=");
    return word;
}

/* An op starts with a capital, a domain, a quote, or the name of a node. */
static bool op_comes(reader *r)
{
    tn_scanner after = after_word(r, '.');
    if (comes(r, "\"") && tn_scan_string(&after, &(tn_text){r->s.arena}) != TN_OK)
        return false;
    size_t size = (size_t)(after.next - r->s.next);
    if (size == 0 || (tn_scan_peek(&after) != '(' && tn_scan_peek(&after) != '|'))
        return false;
    return !islower((unsigned char)*r->s.next) || memchr(r->s.next, '.', size) ||
           find_name(r, tn_strndup(r->s.arena, r->s.next, size));
}

/* An op with the kinds that a word stands for: a kind, a family or a trait. It may have none. */
static const tn_ast *look_up_kinds(reader *r, const char *word)
{
    static const struct {
        const char *word;
        tn_trait trait;
    } traits[] = {{"Associative", TN_TRAIT_ASSOCIATIVE},
                  {"Elementwise", TN_TRAIT_ELEMENTWISE},
                  {"Idempotent", TN_TRAIT_IDEMPOTENT},
                  {"Rising", TN_TRAIT_RISING}};
    tn_ast op = {.kind = tn_kind_named(word)};
    unsigned trait = 0;
    for (int i = 0; i < TN_COUNT(traits); i++)
        trait |= tn_streq(traits[i].word, word) ? traits[i].trait : 0;
    for (tn_kind kind = TN_CUSTOM + 1; kind < TN_KIND_COUNT; kind++)
        if (trait ? tn_kind_row_of(kind).traits & trait
                  : kind == op.kind || tn_kind_family(kind) == op.kind)
            TN_PUSH(r->s.arena, op.kinds, kind);
    op.kind = op.kinds.count > 1 && !tn_kind_row_of(op.kind).params ? TN_OPAQUE : op.kind;
    return TN_DUP(r->s.arena, tn_ast, &op, 1);
}

static bool add_kinds(reader *r, tn_ast *op, const char *word)
{
    const tn_ast **head = (const tn_ast **)tn_map_slot(r->s.arena, &r->registry->heads, word);
    *head = *head ? *head : look_up_kinds(r, word);
    op->kind = op->word ? TN_OPAQUE : (*head)->kind;
    for (int i = 0; i < (*head)->kinds.count; i++)
        TN_PUSH(r->s.arena, op->kinds, (*head)->kinds.at[i]);
    return (*head)->kinds.count > 0;
}

static tn_status fail_unknown_op(reader *r, tn_scanner place, const char *word)
{
    tn_suggestions suggestions = {word};
    for (tn_kind kind = TN_CUSTOM + 1; kind < TN_KIND_COUNT; kind++)
        tn_suggest(&suggestions, tn_strdup(r->s.arena, tn_kind_name(kind)));
    tn_complain_unknown("kind or op", &suggestions);
    return tn_scan_fail(&place, "%s (an op of your own needs a domain, or quotes)", tn_error());
}

static tn_status read_head(reader *r, tn_ast *op)
{
    do {
        tn_scanner place = r->s;
        const char *word;
        bool is_quoted = tn_scan_peek(&r->s) == '"';
        TN_TRY(is_quoted ? read_string(r, &word) : read_word(r, '.', &word));
        const char *dot = strrchr(word, '.');
        const tn_name *like = is_quoted ? NULL : find_name(r, word);
        bool is_kind = !is_quoted && !like && add_kinds(r, op, word);
        if ((op->word || comes(r, "|")) && (!is_kind || r->part != PATTERN))
            return tn_scan_fail(&place, "only the kinds of a pattern can be alternatives");
        if (like && (!like->pattern || like->pattern->form != TN_AST_OP))
            return tn_scan_fail(&place, "'%s' names no node of the pattern", word);
        if (!is_kind && !is_quoted && !like && !dot && !tn_is_op_name(r->registry->ops, word))
            return fail_unknown_op(r, place, word);
        if (like)
            *op = (tn_ast){TN_AST_OP, op->name, .domain = like->pattern->domain,
                           .kinds = like->pattern->kinds, .like = like};
        else if (!is_kind)
            op->domain = tn_strndup(r->s.arena, word, dot ? (size_t)(dot - word) : 0);
        op->word = like ? like->pattern->word : dot ? dot + 1 : word;
    } while (tn_scan_accept(&r->s, "|"));
    bool is_family = !op->kind || op->kind == TN_UNARY || op->kind == TN_BINARY;
    return r->part == RESULT && is_family && !op->domain && !op->like
               ? tn_scan_fail(&r->s, "%s is a family of kinds, so it cannot be made", op->word)
               : TN_OK;
}

/* Those of a native op are its attributes, which tenon need not know. */
static tn_status check_field(reader *r, const tn_ast *op, const char *field, tn_scanner place)
{
    bool is_known = op->domain;
    for (int k = 0; k < op->kinds.count && !is_known; k++)
        is_known = tn_find_field(op->kinds.at[k], field);
    if (is_known)
        return TN_OK;
    tn_suggestions suggestions = {field};
    for (int k = 0; k < op->kinds.count; k++)
        for (int i = 0; tn_param_name(op->kinds.at[k], i); i++)
            tn_suggest(&suggestions, tn_param_name(op->kinds.at[k], i));
    tn_complain_unknown(tn_format(r->s.arena, "parameter of %s", op->word), &suggestions);
    return tn_scan_fail(&place, "%s", tn_error());
}

static tn_status read_named(reader *r, const char *label, tn_ast **term);

/* In a pattern, `axis=a` binds a new name, and anything else is a condition. */
static tn_status read_keyword(reader *r, tn_ast *op, const char *label, tn_scanner place)
{
    tn_ast *value;
    TN_TRY(check_field(r, op, label, place));
    TN_TRY(read_level(r, OR, &value));
    value = TN_DUP(r->s.arena, tn_ast, value, 1);
    value->keyword = label;
    TN_PUSH(r->s.arena, op->keywords, value);
    if (r->part != PATTERN)
        return TN_OK;
    TN_TRY(op->name ? TN_OK : add_name(r, "", &op->name));
    op->name->pattern = op;
    TN_PUSH(r->s.arena, r->rule->guards, (tn_guard_term){value, .node = op->name});
    return TN_OK;
}

static tn_status read_arguments(reader *r, tn_ast *term, const char *closing)
{
    for (bool first = true; !tn_scan_accept(&r->s, closing); first = false) {
        if (!first && !tn_scan_accept(&r->s, ","))
            return tn_scan_fail(&r->s, "expected ',' or '%s'", closing);
        if (term->arguments.count == TN_MOST_ARGUMENTS || term->keywords.count == TN_MOST_KEYWORDS)
            return tn_scan_fail(&r->s, "there are too many arguments");
        tn_scanner place = r->s;
        const char *label = term->form == TN_AST_OP ? accept_label(r) : NULL;
        tn_ast *argument;
        if (label && !op_comes(r)) {
            TN_TRY(read_keyword(r, term, label, place));
        } else if (term->form == TN_AST_OP && r->part == PATTERN && tn_scan_accept(&r->s, "...")) {
            term->has_rest = true;
        } else {
            TN_TRY(read_named(r, label, &argument));
            if (r->part == PATTERN && term->form == TN_AST_OP && argument->form > TN_AST_NAME &&
                argument->form != TN_AST_OP)
                return tn_scan_fail(&place, "expected an op, a name or a number");
            if (r->part == RESULT && term->form == TN_AST_OP && argument->form == TN_AST_NAME)
                argument->name->is_kept = true;
            TN_PUSH(r->s.arena, term->arguments, argument);
        }
    }
    return TN_OK;
}

static tn_status read_op(reader *r, tn_name *name, tn_ast **term)
{
    if (r->part == GUARD)
        return tn_scan_fail(&r->s, "a guard cannot have an op");
    *term = new_term(r, TN_AST_OP);
    (*term)->name = name;
    TN_TRY(read_head(r, *term));
    if (name)
        name->pattern = r->part == PATTERN ? *term : NULL;
    TN_TRY(tn_scan_expect(&r->s, "("));
    return read_arguments(r, *term, ")");
}

static tn_status read_call(reader *r, const char *word, tn_scanner place, tn_ast **term)
{
    tn_ast *call = *term = new_term(r, TN_AST_CALL);
    call->function = tn_find_rule_function(r->registry, word);
    tn_dtype dtype = call->function ? TN_UNTYPED : tn_dtype_named(word);
    if (dtype) { /* i64(0) is typed(i64, 0). */
        call = *term = call_of(r, "typed", new_term(r, TN_AST_LITERAL), NULL);
        call->arguments.at[0]->literal = (tn_datum){TN_WORD, .word = tn_dtype_name(dtype)};
    }
    if (!call->function) {
        tn_suggestions suggestions = {word};
        for (const tn_rule_function *function = tn_basic_functions; function->name; function++)
            tn_suggest(&suggestions, function->name);
        tn_complain_unknown("function", &suggestions);
        return tn_scan_fail(&place, "%s", tn_error());
    }
    TN_TRY(read_arguments(r, call, ")"));
    if (call->arguments.count != (int)strlen(call->function->arguments))
        return tn_scan_fail(&place, "'%s' takes another number of arguments", word);
    r->reason = r->reason ? r->reason : call->function->reason;
    return TN_OK;
}

static bool read_constant_word(reader *r, const char *word, tn_ast *term)
{
    for (int i = 0; i < r->options.count; i++) {
        if (tn_streq(r->options.at[i].name, word)) {
            *term = (tn_ast){TN_AST_OPTION, .word = word};
            r->reason = tn_format(r->s.arena, "it needs %s=%s", r->pass, word);
            return true;
        }
    }
    const char *dtype = word[1] ? tn_dtype_name(tn_dtype_named(word)) : NULL;
    bool is_bool = tn_streq(word, "true") || tn_streq(word, "false");
    *term = (tn_ast){.literal = dtype ? (tn_datum){TN_WORD, .word = dtype}
                                      : (tn_datum){TN_INTEGER, {*word == 't'}}};
    return dtype || is_bool;
}

static tn_status read_name(reader *r, tn_ast **term)
{
    tn_scanner place = r->s;
    const char *word;
    TN_TRY(tn_scan_word(&r->s, &word));
    if (tn_streq(word, "where") || tn_streq(word, "becomes") || tn_streq(word, "rule"))
        return tn_scan_fail(&place, "expected an expression before '%s'", word);
    if (tn_scan_accept(&r->s, "("))
        return read_call(r, word, place, term);
    tn_name *name = find_name(r, word);
    *term = new_term(r, TN_AST_ANY);
    if (tn_streq(word, "_") || (!name && read_constant_word(r, word, *term)))
        return TN_OK;
    if (!name && r->part != PATTERN)
        return tn_scan_fail(&place, "the pattern has no '%s'", word);
    TN_TRY(name ? TN_OK : add_name(r, word, &name));
    **term = (tn_ast){TN_AST_NAME, name};
    name->is_optional |= r->part == PATTERN && tn_scan_accept(&r->s, "?");
    if (comes(r, "...") || !tn_scan_accept(&r->s, "."))
        return TN_OK;
    (*term)->form = TN_AST_FIELD;
    TN_TRY(tn_scan_word(&r->s, &(*term)->word));
    return name->pattern ? check_field(r, name->pattern, (*term)->word, place)
                         : tn_scan_fail(&place, "'%s' names no node of the pattern", word);
}

static tn_status read_number(reader *r, tn_ast *term)
{
    tn_scanner real = r->s;
    term->literal.type = TN_INTEGER;
    if (tn_scan_integer(&r->s, &term->literal.integer) == TN_OK)
        return TN_OK;
    r->s = real;
    term->literal.type = TN_NUMBER;
    return tn_scan_real(&r->s, &term->literal.number) == TN_OK
               ? TN_OK
               : tn_scan_fail(&real, "expected an expression");
}

static tn_status read_primary(reader *r, tn_ast **term)
{
    char first = tn_scan_peek(&r->s);
    tn_scanner after = r->s;
    bool is_not = first == 'n' && tn_scan_accept(&after, "not");
    if (is_not || (tn_scan_accept(&after, "-") && !isdigit((unsigned char)tn_scan_peek(&after)))) {
        r->s = after;
        TN_TRY(read_level(r, is_not ? NOT : NEGATION, term));
        *term = call_of(r, is_not ? "not" : "negate", *term, NULL);
        return TN_OK;
    }
    if (tn_scan_accept(&r->s, "(")) {
        TN_TRY(read_level(r, OR, term));
        return tn_scan_expect(&r->s, ")");
    }
    if (op_comes(r))
        return read_op(r, NULL, term);
    if (isalpha((unsigned char)first) || first == '_')
        return read_name(r, term);
    *term = new_term(r, first == '[' ? TN_AST_LIST : TN_AST_LITERAL);
    (*term)->literal.type = TN_WORD;
    return tn_scan_accept(&r->s, "[") ? read_arguments(r, *term, "]")
           : first == '"'             ? read_string(r, &(*term)->literal.word)
                                      : read_number(r, *term);
}

static tn_status read_operand(reader *r, tn_ast **term)
{
    if (++r->depth > DEEPEST_TERM || r->terms > MOST_TERMS)
        return tn_scan_fail(&r->s, "the rule is too deep or too long");
    TN_TRY(read_primary(r, term));
    while (tn_scan_accept(&r->s, "[")) {
        tn_ast *from = new_term(r, TN_AST_LITERAL), *to = new_term(r, TN_AST_LITERAL);
        from->literal = tn_integer(0);
        to->literal = tn_integer(INT32_MAX);
        TN_TRY(comes(r, ":") ? TN_OK : read_level(r, OR, &from));
        bool is_slice = tn_scan_accept(&r->s, ":");
        TN_TRY(!is_slice || comes(r, "]") ? TN_OK : read_level(r, OR, &to));
        *term = call_of(r, is_slice ? "slice" : "item", *term, from);
        if (is_slice)
            TN_PUSH(r->s.arena, (*term)->arguments, to);
        TN_TRY(tn_scan_expect(&r->s, "]"));
    }
    r->depth--;
    return TN_OK;
}

static const struct infix *accept_infix(reader *r, int least)
{
    char first = tn_scan_peek(&r->s);
    for (int i = 0; first != ',' && first != ')' && i < TN_COUNT(infixes); i++)
        if (*infixes[i].sign == first && comes(r, infixes[i].sign))
            return infixes[i].level >= least && tn_scan_accept(&r->s, infixes[i].sign) ? &infixes[i]
                                                                                       : NULL;
    return NULL;
}

/* Precedence climbing. a < b < c is a < b and b < c. */
static tn_status read_level(reader *r, int least, tn_ast **term)
{
    TN_TRY(read_operand(r, term));
    tn_ast *middle = NULL, *right;
    for (const struct infix *infix; (infix = accept_infix(r, least));) {
        TN_TRY(read_level(r, infix->level + 1, &right));
        *term = middle && infix->level == COMPARISON
                    ? call_of(r, "and", *term, call_of(r, infix->sign, middle, right))
                    : call_of(r, infix->sign, *term, right);
        middle = infix->level == COMPARISON ? right : NULL;
    }
    return TN_OK;
}

/* An expression that `label`, if not NULL, is the name of. In a pattern that must be an op. */
static tn_status read_named(reader *r, const char *label, tn_ast **term)
{
    tn_name *name = NULL;
    if (label && r->part == PATTERN && !op_comes(r))
        return tn_scan_fail(&r->s, "expected an op");
    TN_TRY(label ? add_name(r, label, &name) : TN_OK);
    if (name && op_comes(r)) {
        r->depth++;
        TN_TRY(r->depth > DEEPEST_TERM ? read_operand(r, term) : read_op(r, name, term));
        r->depth--;
        return TN_OK;
    }
    TN_TRY(read_level(r, OR, term));
    if (name) {
        *term = call_of(r, "itself", *term, NULL);
        (*term)->name = name;
    }
    return TN_OK;
}

static tn_status read_guard(reader *r)
{
    tn_ast *guard;
    const char *start = r->s.next;
    r->reason = NULL;
    TN_TRY(read_named(r, accept_label(r), &guard));
    if (guard->function && tn_streq(guard->function->name, "scalar") &&
        guard->arguments.at[0]->form == TN_AST_NAME)
        guard->arguments.at[0]->name->is_scalar = true;
    bool has_else = tn_scan_accept(&r->s, "else");
    TN_TRY(has_else ? read_string(r, &r->reason) : TN_OK);
    r->reason = r->reason ? r->reason : text_since(r, "it needs ", start);
    TN_PUSH(r->s.arena, r->rule->guards, (tn_guard_term){guard, r->reason, .has_else = has_else});
    return TN_OK;
}

static tn_status read_body(reader *r, tn_text_rule *own)
{
    r->rule = own;
    tn_ast *term;
    for (r->part = PATTERN, r->terms = 0;
         !own->written || !(comes(r, "where") || comes(r, "becomes"));) {
        const char *label = accept_label(r);
        if ((own->written && !own->written->name) || (own->written && !label && !op_comes(r)))
            return tn_scan_fail(&r->s, "expected 'where' or 'becomes'");
        TN_TRY(label || op_comes(r) ? read_named(r, label, &term)
                                    : tn_scan_fail(&r->s, "expected a pattern, such as Relu(x)"));
        own->written = term;
    }
    r->part = GUARD;
    for (bool more = tn_scan_accept(&r->s, "where"); more; more = tn_scan_accept(&r->s, ","))
        TN_TRY(read_guard(r));
    if (!tn_scan_accept(&r->s, "becomes"))
        return tn_scan_fail(&r->s, "expected ',' or 'becomes'");
    r->part = RESULT;
    for (const char *label = ""; label;) {
        TN_TRY(read_named(r, label = accept_label(r), &term));
        TN_PUSH(r->s.arena, own->results, term);
    }
    if (term->form == TN_AST_NAME)
        term->name->is_kept = true;
    TN_TRY(tn_scan_accept(&r->s, "else") ? read_string(r, &own->reason) : TN_OK);
    tn_scanner start = own->place;
    own->help = text_since(r, "", start.next);
    return tn_flatten_rule(r->s.arena, own) == TN_OK ? TN_OK
                                                     : tn_scan_fail(&start, "%s", tn_error());
}

/* Most rules never meet a graph that has all their ops, so only those are looked at. */
static tn_status skim_body(reader *r, tn_text_rule *own)
{
    own->unread = TN_DUP(r->s.arena, reader, r, 1);
    r->rule = own;
    for (int depth = 0; depth > 0 || !(comes(r, "where") || comes(r, "becomes"));) {
        char first = tn_scan_peek(&r->s);
        depth += (first == '(') - (first == ')');
        if (first >= 'A' && first <= 'Z') {
            tn_ast op = {TN_AST_OP};
            TN_TRY(read_head(r, &op));
            tn_note_op(r->s.arena, own, op, depth == 0);
        } else { /* What stands in quotes names no kind. */
            r->s.next = 1 + (first == '"' ? strchr(r->s.next + 1, '"') : r->s.next);
        }
    }
    const char *next = strstr(r->s.next, "\nrule ");
    r->s.next = next ? next : r->s.end;
    return TN_OK;
}

tn_status tn_finish_rule(tn_text_rule *rule)
{
    reader r = *rule->unread;
    tn_text_rule whole = *rule;
    whole.unread = NULL;
    whole.needs.count = whole.needs.capacity = 0;
    TN_TRY(read_body(&r, &whole));
    *rule = whole;
    return TN_OK;
}

static tn_status read_rule(reader *r, bool is_verbatim, tn_rule *rule)
{
    tn_text_rule *own = TN_NEW(r->s.arena, tn_text_rule);
    const char *name;
    TN_TRY(read_word(r, '-', &name));
    own->place = r->s;
    own->makes_own = tn_scan_accept(&r->s, "own");
    own->is_verbatim = tn_scan_accept(&r->s, "verbatim") || is_verbatim;
    own->is_shared = tn_scan_accept(&r->s, "shared");
    TN_TRY((r->skims ? skim_body : read_body)(r, own));
    *rule = (tn_rule){name, TN_ANY_KIND, tn_apply_text_rule, own->help, own};
    return TN_OK;
}

static tn_status read_pass(reader *r, tn_pass_spec *spec)
{
    TN_TRY(tn_scan_expect(&r->s, "pass"));
    TN_TRY(read_word(r, '-', &spec->name));
    bool is_verbatim = tn_scan_accept(&r->s, "verbatim");
    TN_TRY(tn_scan_peek(&r->s) == '"' ? read_string(r, &spec->help) : TN_OK);
    *r = (reader){r->s, r->registry, r->skims, spec->name};
    for (tn_option_spec option = {0}; tn_scan_accept(&r->s, "option");) {
        TN_TRY(tn_scan_word(&r->s, &option.name));
        TN_TRY(read_string(r, &option.help));
        TN_PUSH(r->s.arena, r->options, option);
    }
    TN_VEC(tn_rule) rules = {0};
    tn_map names = {0};
    while (rules.count == 0 || !(tn_scan_done(&r->s) || comes(r, "pass"))) {
        tn_rule rule;
        TN_TRY(tn_scan_expect(&r->s, "rule"));
        tn_scanner place = r->s;
        TN_TRY(read_rule(r, is_verbatim, &rule));
        if (tn_map_get(&names, rule.name))
            return tn_scan_fail(&place, "two rules are called '%s'", rule.name);
        *tn_map_slot(r->s.arena, &names, rule.name) = r->rule;
        TN_PUSH(r->s.arena, rules, rule);
    }
    TN_PUSH(r->s.arena, rules, (tn_rule){0});
    TN_PUSH(r->s.arena, r->options, (tn_option_spec){0});
    spec->rules = rules.at;
    spec->options = r->options.count > 1 ? r->options.at : NULL;
    return TN_OK;
}

tn_status tn_read_rules(tn_pass_registry *registry, tn_bytes text, bool skims,
                        tn_pass_specs *passes)
{
    reader r = {tn_scanner_over(registry->arena, (const char *)text.data, text.size), registry,
                skims};
    TN_TRY(tn_text_check_encoding((const char *)text.data, text.size));
    do {
        tn_pass_spec *spec = TN_NEW(registry->arena, tn_pass_spec);
        TN_TRY(read_pass(&r, spec));
        TN_PUSH(registry->arena, *passes, spec);
    } while (!tn_scan_done(&r.s));
    return TN_OK;
}
