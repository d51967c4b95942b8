/* What only the program has, and the Python package does not. */
#ifndef TN_TOOLS_PROGRAM_H
#define TN_TOOLS_PROGRAM_H

#include "../invocation.h"

void print_manual(void);
/* `words` follow the program's name, and end with the one that is being typed. */
void print_completions(tn_context *context, const char *const *words, int count);
/* On a terminal, shows what is going on once it has taken a second. NULL clears the line. */
void show_progress(const char *activity);

#endif
