#include "daemon/base/total.h"

#include <stdalign.h>

alignas(64) atomic_size_t total_bytes;

static _Atomic(struct credit_source *) credit_sources;

void total_add_credit_source(struct credit_source *credit_source)
{
    credit_source->next = atomic_load(&credit_sources);
    while (!atomic_compare_exchange_weak(&credit_sources, &credit_source->next, credit_source))
        continue;
}

void total_forget_credit_sources(void)
{
    atomic_store(&credit_sources, NULL);
}

void total_revoke_credit(void)
{
    for (struct credit_source *each = atomic_load(&credit_sources); each; each = each->next)
        credit_source_revoke(each);
}
