/* This file has kubectl, or else kustomize, render a kustomization. */
#pragma once

#include "core/buf.h"

/* Appends what it prints, refusing more than `limit` bytes. Its complaints go to standard error. */
int kustomize_render(const char *directory, size_t limit, struct buf *out, struct error *err);
