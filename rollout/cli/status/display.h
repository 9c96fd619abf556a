/* This file chooses how a view is shown. */
#pragma once

#include "rollout/cli/status/view.h"

/* Whether that form has room for Events. */
bool display_has_events(void);

/* Prints all of it, in the form that -o asks for. */
void display_print(const struct view *view);

/* Draws it over what the terminal shows, with what matters most if it does not fit. */
void display_repaint(const struct view *view);
