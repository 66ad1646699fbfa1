#include "client/cli/daemon/users.h"

#include "client/cli/output/output.h"
#include "client/cli/output/text.h"

static int add_user(const phl_user_info *user, void *users)
{
    g_array_append_vals(users, user, 1);
    return 0;
}

int users_fetch(phl_connection *connection, GArray **users)
{
    *users = g_array_new(FALSE, FALSE, sizeof(phl_user_info));
    return phl_users_list(connection, add_user, *users);
}

json_t *users_json(const GArray *users)
{
    json_t *array = json_array();
    for (size_t i = 0; i < users->len; i++) {
        const phl_user_info *user = &g_array_index(users, phl_user_info, i);
        /* clang-format off */
        json_array_append_new(array, json_pack("{so so so so so so so}",
                                               "uid", output_number(user->uid),
                                               "sessions", output_number(user->sessions),
                                               "values", output_number(user->values),
                                               "store_bytes", output_number(user->store_bytes),
                                               "store_resident", output_number(user->store_resident),
                                               "store_capacity", output_number(user->store_capacity),
                                               "memory_bytes", output_number(user->memory_bytes)));
        /* clang-format on */
    }
    return array;
}

void users_add_properties(struct libscols_table *table, const GArray *users)
{
    for (size_t i = 0; i < users->len; i++) {
        const phl_user_info *user = &g_array_index(users, phl_user_info, i);
        g_autofree char *name = text_user(user->uid);
        g_autofree char *used = text_size(user->store_bytes);
        g_autofree char *capacity = text_size(user->store_capacity);
        g_autofree char *resident = text_size(user->store_resident);
        g_autofree char *memory = text_size(user->memory_bytes);
        output_property(table, "user", "%s: store %s of %s, %s resident, memory %s", name, used,
                        capacity, resident, memory);
    }
}
