/* The instructions that change only variables and the image's config. */
#pragma once

#include "builder/dockerfile/instructions/evaluation.h"

instruction_handler apply_arg, apply_cmd, apply_entrypoint, apply_env, apply_expose,
	apply_healthcheck, apply_label, apply_maintainer, apply_onbuild, apply_shell,
	apply_stopsignal, apply_user, apply_volume;
