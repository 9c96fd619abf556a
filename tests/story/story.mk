# The story tests: one program, which needs no server. It borrows its cluster from the model.

STORY_SOURCES := $(wildcard tests/story/*.c) \
	$(addprefix tests/model/,api.c world.c numaflow.c platform.c)

$(BUILD)/stories: $(call objects,$(STORY_SOURCES)) $(SIM) $(ROLLOUT) $(BASE)
	$(link)
