# The story tests: one program, which needs no server. It borrows its cluster from the model.

STORY_SOURCES := $(wildcard tests/story/*.c) \
	$(addprefix tests/model/,api.c backup.c world.c numaflow.c platform.c)

$(BUILD)/stories: $(call objects,$(STORY_SOURCES)) $(SIM) $(ROLLOUT) $(BASE)
	$(link)

# Runs the program $(1) on every core.
run_stories = seq 0 $$(($(JOBS) - 1)) | xargs -P$(JOBS) -I{} $(1) --parts $(JOBS) --part {}
