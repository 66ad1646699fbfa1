/*
 * Linux stops a program that reads its controlling terminal from the background, so that what the
 * user types reaches the shell. It cannot know for whom the daemon reads, so the daemon checks.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Returns the terminal behind a character device, or 0 if there is none or it is a master side. */
dev_t job_control_terminal(int fd, dev_t device);

/*
 * Whether that is the process's controlling terminal, and another group has it in the foreground.
 * Returns false if /proc does not tell. This call may hang.
 */
bool job_control_is_background(pid_t process, dev_t terminal);
