/* The life of a container that is ready to start: its streams, its limits and its end. */
#pragma once

#include "runtime/run/container.h"
#include "sandbox/meter.h"

/* @launch has the caller's own streams. Sets how @out ended. */
MUST_CHECK bool container_watch(const struct launch *launch, struct meter *meter,
				struct outcome *out, struct error *err);
