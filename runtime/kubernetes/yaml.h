/* Kubernetes objects as the YAML that people review and `kubectl apply -f` reads. */
#pragma once

#include "base/json/json.h"

/* One document for each element of @objects. Every value reads back with its type and bytes. */
struct str kubernetes_yaml(struct arena *arena, const cJSON *objects);
