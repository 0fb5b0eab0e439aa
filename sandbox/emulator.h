/* Running another architecture's programs under QEMU, adding nothing to the image or the host. */
#pragma once

#include "oci/image/platform.h"

/*
 * Sets *@rule to what emulator_register() needs, or to NULL if @platform's programs run already:
 * natively, or through an emulator that the host has registered. The second serves only where a
 * sandbox cannot have its own. Fails with FAULT_SYSTEM, saying what is missing.
 */
MUST_CHECK bool emulator_prepare(struct arena *arena, const struct platform *platform,
				 bool has_namespaces, const char **rule, struct error *err);

/*
 * For a process in user and mount namespaces of its own, which still sees the host's files: mounts
 * their private binfmt_misc table and enters @rule. The rule holds while the returned descriptor
 * is open. It allocates nothing, and fails with -1 and errno.
 */
int emulator_register(const char *rule);
