#include "daemon/base/total.h"

#include <stdalign.h>

alignas(64) atomic_size_t total_bytes;

static _Atomic(struct creditor *) creditors;

void total_add_creditor(struct creditor *creditor)
{
    creditor->next = atomic_load(&creditors);
    while (!atomic_compare_exchange_weak(&creditors, &creditor->next, creditor))
        continue;
}

void total_forget_creditors(void)
{
    atomic_store(&creditors, NULL);
}

void total_revoke_credit(void)
{
    for (struct creditor *each = atomic_load(&creditors); each; each = each->next)
        creditor_revoke(each);
}
