/* usage: mpirun ... ranks PLUGIN NAME...   where a name is that of a scene or of a list of them. */
#include "tests/mpi/ranks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct scene *scene;
phl_connection *connection;
phl_mpi_group *group;
phl_kernel blend;
int rank, ranks;

static _Noreturn void give_up(const char *file, int line)
{
    fprintf(stderr, "%s:%d: rank %d in %s; last errors: \"%s\", \"%s\"\n", file, line, rank,
            scene ? scene->name : "main", phl_last_error(), phl_mpi_last_error());
    _exit(EXIT_FAILURE);
}

void equal_at(const char *file, int line, const char *what, int64_t found, int64_t wanted)
{
    if (found == wanted)
        return;
    fprintf(stderr, "%s is %" PRId64 ", not %" PRId64 "\n", what, found, wanted);
    give_up(file, line);
}

void says_at(const char *file, int line, const char *text, const char *part)
{
    if (strstr(text, part))
        return;
    fprintf(stderr, "\"%s\" lacks \"%s\"\n", text, part);
    give_up(file, line);
}

phl_value value_of(const char *text)
{
    phl_value value;
    OK(text ? phl_value_from(connection, text, strlen(text), &value)
            : phl_value_new(connection, &value));
    return value;
}

phl_value shared_on(int owner, const char *text)
{
    phl_value value = value_of(rank == owner ? text : NULL);
    OK(phl_mpi_share(group, value,
                     &(phl_mpi_share_spec){.size = sizeof(phl_mpi_share_spec), .owner = owner}));
    return value;
}

void expect_text(phl_value value, const char *text)
{
    char found[256] = "";
    OK(phl_value_get(value, found, strlen(text)));
    SAYS(found, text);
}

void expect_outcome(phl_outcome outcome, int code, const char *message)
{
    phl_error *error;
    EQUAL(phl_wait(outcome, PHL_FOREVER), code == -ECANCELED ? PHL_CANCELED : PHL_ERROR);
    OK(phl_outcome_error(outcome, &error));
    EQUAL(error->code, code);
    SAYS(error->message, message);
    phl_error_free(error);
}

void expect_epoch(phl_value value, int code, const char *message)
{
    phl_buffer buffer;
    phl_outcome grant;
    OK(phl_acquire(value, PHL_READ, &buffer, &grant));
    expect_outcome(grant, code, message);
    OK(phl_buffer_release(buffer));
}

phl_buffer hold(phl_value value)
{
    phl_buffer buffer;
    phl_outcome grant;
    OK(phl_acquire(value, PHL_WRITE, &buffer, &grant));
    EQUAL(phl_wait(grant, PHL_FOREVER), PHL_DONE);
    return buffer;
}

phl_mpi_counters counters(void)
{
    phl_mpi_counters now = {.size = sizeof now};
    OK(phl_mpi_counters_get(group, &now));
    return now;
}

uint64_t sum_of(uint64_t mine)
{
    MPI_Allreduce(MPI_IN_PLACE, &mine, 1, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
    return mine;
}

void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void play(const char *plugin)
{
    phl_mpi_group_spec spec = {sizeof spec, scene->window, scene->copies, 0};
    phl_connect_spec how = {.size = sizeof how, .flags = scene->connection_flags};
    OK(phl_connect_with(&how, &connection));
    OK(phl_plugin_load(connection, plugin, PHL_TRUSTED));
    OK(phl_kernel_find(connection, "test.blend", &blend));
    OK(phl_mpi_group_new(connection, MPI_COMM_WORLD, &spec, &group));
    scene->run();
    phl_mpi_group_free(group);
    (void)phl_finish(connection, PHL_FOREVER, NULL); /* scenes leave errors on purpose */
    phl_disconnect(connection);
}

static int play_named(const char *plugin, const char *name)
{
    static const struct {
        const char *name;
        const struct scene *scenes;
    } lists[] = {{"transfers", transfer_scenes},
                 {"large", large_scenes},
                 {"programs", program_scenes},
                 {"anywhere", placement_scenes},
                 {"unseen_cancels", cancel_scenes},
                 {"random", random_scenes},
                 {"losses", loss_scenes}};
    int played = 0;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (scene = lists[i].scenes; scene->name; scene++)
            if (strcmp(name, lists[i].name) == 0 || strcmp(name, scene->name) == 0) {
                play(plugin);
                played++;
            }
    scene = NULL;
    return played;
}

int main(int argc, char **argv)
{
    EQUAL(phl_mpi_group_new(NULL, MPI_COMM_WORLD, NULL, &group), -EINVAL);
    SAYS(phl_mpi_last_error(), "MPI_Init_thread");
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 2; i < argc; i++)
        EQUAL(play_named(argv[1], argv[i]) > 0, 1);
    MPI_Finalize();
    return EXIT_SUCCESS;
}
