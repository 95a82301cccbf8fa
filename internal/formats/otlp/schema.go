package otlp

// Version is the development version of OTLP's profiles that this package speaks. It is that of
// opentelemetry-proto 1.10 and 1.11.
const Version = "1"

// A messageType is a position in schema.
type messageType uint8

const (
	requestType messageType = iota
	resourceProfilesType
	resourceType
	scopeProfilesType
	scopeType
	profileType
	valueTypeType
	sampleType
	dictionaryType
	mappingType
	locationType
	lineType
	functionType
	linkType
	attributeType
	stackType
	keyValueType
	anyValueType
	arrayType
	keyValueListType
)

// An encoding says how a field is written, in protobuf and in JSON.
type encoding uint8

const (
	asMessage encoding = iota
	asIndex            // a number in JSON, where the longer integers are strings
	asSigned
	asUnsigned
	asFixed
	asDouble
	asBool
	asText
	asBytes // base64 in JSON
	asID    // hexadecimal in JSON
	retired // only older versions have it
)

type field struct {
	number   uint64
	name     string
	encoding encoding
	repeated bool
	message  messageType
}

// The numbers of the fields that are used.
const (
	requestResources, requestDictionary = 1, 2

	resourceProfilesResource, resourceProfilesScopes = 1, 2
	resourceAttributes                               = 1
	scopeProfilesScope, scopeProfilesProfiles        = 1, 2
	scopeName, scopeVersion, scopeAttributes         = 1, 2, 3

	profileSampleType, profileSamples, profileTime, profileDuration = 1, 2, 3, 4
	profilePeriodType, profilePeriod, profileID                     = 5, 6, 7
	profilePayload, profileAttributes                               = 10, 11
	valueTypeName, valueTypeUnit                                    = 1, 2

	sampleStack, sampleAttributes, sampleLink, sampleValues, sampleTimes = 1, 2, 3, 4, 5

	mappingTable, locationTable, functionTable, linkTable, stringTable, attributeTable, stackTable = 1, 2, 3, 4, 5, 6, 7

	mappingStart, mappingLimit, mappingOffset, mappingFile, mappingAttributes = 1, 2, 3, 4, 5
	locationMapping, locationAddress, locationLines, locationAttributes       = 1, 2, 3, 4
	lineFunction, lineNumber, lineColumn                                      = 1, 2, 3
	functionName, functionSystemName, functionFile, functionStart             = 1, 2, 3, 4
	linkTrace, linkSpan                                                       = 1, 2
	attributeKey, attributeValue, attributeUnit                               = 1, 2, 3
	stackLocations                                                            = 1

	keyValueKey, keyValueValue, keyValueKeyIndex                 = 1, 2, 3
	anyString, anyBool, anyInt, anyDouble                        = 1, 2, 3, 4
	anyArray, anyKeyValueList, anyBytes, anyStringIndex, anyItem = 5, 6, 7, 8, 1
)

// schema lets JSON be turned into protobuf and back, so that there is one reader and one writer.
var schema = [...][]field{
	requestType: {
		{requestResources, "resourceProfiles", asMessage, true, resourceProfilesType},
		{requestDictionary, "dictionary", asMessage, false, dictionaryType},
	},
	resourceProfilesType: {
		{resourceProfilesResource, "resource", asMessage, false, resourceType},
		{resourceProfilesScopes, "scopeProfiles", asMessage, true, scopeProfilesType},
	},
	resourceType: {{resourceAttributes, "attributes", asMessage, true, keyValueType}},
	scopeProfilesType: {
		{scopeProfilesScope, "scope", asMessage, false, scopeType},
		{scopeProfilesProfiles, "profiles", asMessage, true, profileType},
	},
	scopeType: {
		{scopeName, "name", asText, false, 0},
		{scopeVersion, "version", asText, false, 0},
		{scopeAttributes, "attributes", asMessage, true, keyValueType},
	},
	profileType: {
		{profileSampleType, "sampleType", asMessage, false, valueTypeType},
		{profileSamples, "samples", asMessage, true, sampleType},
		{profileTime, "timeUnixNano", asFixed, false, 0},
		{profileDuration, "durationNano", asUnsigned, false, 0},
		{profilePeriodType, "periodType", asMessage, false, valueTypeType},
		{profilePeriod, "period", asSigned, false, 0},
		{profileID, "profileId", asID, false, 0},
		{profilePayload, "originalPayload", asBytes, false, 0},
		{profileAttributes, "attributeIndices", asIndex, true, 0},
		{0, "sample", retired, false, 0},
		{0, "profile", retired, false, 0},
	},
	valueTypeType: {{valueTypeName, "typeStrindex", asIndex, false, 0}, {valueTypeUnit, "unitStrindex", asIndex, false, 0}},
	sampleType: {
		{sampleStack, "stackIndex", asIndex, false, 0},
		{sampleAttributes, "attributeIndices", asIndex, true, 0},
		{sampleLink, "linkIndex", asIndex, false, 0},
		{sampleValues, "values", asSigned, true, 0},
		{sampleTimes, "timestampsUnixNano", asFixed, true, 0},
	},
	dictionaryType: {
		{mappingTable, "mappingTable", asMessage, true, mappingType},
		{locationTable, "locationTable", asMessage, true, locationType},
		{functionTable, "functionTable", asMessage, true, functionType},
		{linkTable, "linkTable", asMessage, true, linkType},
		{stringTable, "stringTable", asText, true, 0},
		{attributeTable, "attributeTable", asMessage, true, attributeType},
		{stackTable, "stackTable", asMessage, true, stackType},
	},
	mappingType: {
		{mappingStart, "memoryStart", asUnsigned, false, 0},
		{mappingLimit, "memoryLimit", asUnsigned, false, 0},
		{mappingOffset, "fileOffset", asUnsigned, false, 0},
		{mappingFile, "filenameStrindex", asIndex, false, 0},
		{mappingAttributes, "attributeIndices", asIndex, true, 0},
	},
	locationType: {
		{locationMapping, "mappingIndex", asIndex, false, 0},
		{locationAddress, "address", asUnsigned, false, 0},
		{locationLines, "lines", asMessage, true, lineType},
		{locationAttributes, "attributeIndices", asIndex, true, 0},
		{0, "line", retired, false, 0},
	},
	lineType: {
		{lineFunction, "functionIndex", asIndex, false, 0},
		{lineNumber, "line", asSigned, false, 0},
		{lineColumn, "column", asSigned, false, 0},
	},
	functionType: {
		{functionName, "nameStrindex", asIndex, false, 0},
		{functionSystemName, "systemNameStrindex", asIndex, false, 0},
		{functionFile, "filenameStrindex", asIndex, false, 0},
		{functionStart, "startLine", asSigned, false, 0},
	},
	linkType: {{linkTrace, "traceId", asID, false, 0}, {linkSpan, "spanId", asID, false, 0}},
	attributeType: {
		{attributeKey, "keyStrindex", asIndex, false, 0},
		{attributeValue, "value", asMessage, false, anyValueType},
		{attributeUnit, "unitStrindex", asIndex, false, 0},
	},
	stackType: {{stackLocations, "locationIndices", asIndex, true, 0}},
	keyValueType: {
		{keyValueKey, "key", asText, false, 0},
		{keyValueValue, "value", asMessage, false, anyValueType},
		{keyValueKeyIndex, "keyStrindex", asIndex, false, 0},
	},
	anyValueType: {
		{anyString, "stringValue", asText, false, 0},
		{anyBool, "boolValue", asBool, false, 0},
		{anyInt, "intValue", asSigned, false, 0},
		{anyDouble, "doubleValue", asDouble, false, 0},
		{anyArray, "arrayValue", asMessage, false, arrayType},
		{anyKeyValueList, "kvlistValue", asMessage, false, keyValueListType},
		{anyBytes, "bytesValue", asBytes, false, 0},
		{anyStringIndex, "stringValueStrindex", asIndex, false, 0},
	},
	arrayType:        {{anyItem, "values", asMessage, true, anyValueType}},
	keyValueListType: {{anyItem, "values", asMessage, true, keyValueType}},
}

// The attributes that mean something here. All but the last three are OpenTelemetry's conventions.
const (
	keyService     = "service.name"
	keyInstance    = "service.instance.id"
	keyExecutable  = "process.executable.name"
	keyPID         = "process.pid"
	keyThreadID    = "thread.id"
	keyThreadName  = "thread.name"
	keyScopeName   = "otel.scope.name"
	keyScopeVer    = "otel.scope.version"
	keyFrameType   = "profile.frame.type"
	keyBuildID     = "process.executable.build_id."
	keyFolded      = "pprof.location.is_folded"
	keyMappingHas  = "pprof.mapping.has_"
	keyDefaultType = "pprof.scope.default_sample_type"
	keyComment     = "pprof.profile.comment"
	keyDocURL      = "pprof.profile.doc_url"
	keyDropFrames  = "pprof.profile.drop_frames"
	keyKeepFrames  = "pprof.profile.keep_frames"
	keyKind        = "profstore.kind"
	keyMode        = "profstore.mode"
	keyDefault     = "profstore.default_type"
)

// A sample's link is stored as the labels that Pyroscope's clients use for it.
const labelTrace, labelSpan = "trace_id", "span_id"

// The kernel's frames have another name in the store, where other formats put them too.
const kernelFrameType, kernelCategory = "kernel", "Kernel"
