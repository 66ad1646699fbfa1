#include "daemon/host/tenant.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct tenant tenant;
atomic_uint tenant_meetings;

int tenant_tell(const struct note *note)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    int32_t answer = 0;
    tenant_meets_daemon();
    pthread_mutex_lock(&mutex);
    if (TEMP_FAILURE_RETRY(send(HOST_FD_SOCKET, note, sizeof *note, MSG_NOSIGNAL)) < 0 ||
        (note->kind >= NOTE_PROMISE_CANCELED &&
         TEMP_FAILURE_RETRY(recv(HOST_FD_SOCKET, &answer, sizeof answer, 0)) != sizeof answer))
        _exit(EXIT_FAILURE);
    pthread_mutex_unlock(&mutex);
    return answer;
}
