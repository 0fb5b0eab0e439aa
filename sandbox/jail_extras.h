/*
 * The parts of a jail that only some commands ask for: mounts, terminals and listening sockets.
 * jail.h's rules hold here too. Each function fails with false and errno.
 */
#pragma once

#include "mirrors/recorder/endpoint.h"
#include "sandbox/mounts.h"

/* Before the host's root is left, in the new one with its /dev mounted; and then after it. */
bool jail_detach_mount(struct jail_mount *mount);
bool jail_attach_mount(const struct jail_mount *mount);
/* Once all are attached, since one may need a mount point inside another. */
bool jail_seal_mount(const struct jail_mount *mount);

/* Mounts a private devpts in "dev". */
bool jail_mount_terminals(void);

/* Opens each endpoint in this network namespace, and sends the sockets over @channel. */
bool jail_send_sockets(const struct endpoints *endpoints, int channel);
/* Sends at most MAX_ENDPOINTS, and closes them. */
bool jail_send_descriptors(const int *descriptors, size_t count, int channel);
/* The parent's side. False if something else came, which is then still to be read. */
bool jail_receive_descriptors(int channel, int *descriptors, size_t count);
