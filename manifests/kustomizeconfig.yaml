# Has the guard follow the namespace where an overlay renames that.
nameReference:
- kind: Namespace
  fieldSpecs:
  - kind: ValidatingAdmissionPolicy
    path: spec/matchConstraints/resourceRules/resourceNames
