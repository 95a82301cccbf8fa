package symbols

// A Translator turns the IDs of one table into those of another, by content.
type Translator struct {
	from, to *Table
	insert   bool

	strings   []StringID
	functions []FunctionID
	lines     []LineID
	frames    []FrameID
	stacks    []StackID
	labels    []LabelsID
}

// Copier returns a Translator that adds to the target what it lacks.
func Copier(from, to *Table) *Translator {
	t := Finder(from, to)
	t.insert = true
	return t
}

// Finder returns a Translator that leaves the target as it is. All that the target
// lacks gets one and the same ID, which no entry has.
func Finder(from, to *Table) *Translator {
	return &Translator{
		from: from, to: to,
		strings:   make([]StringID, from.Strings.Len()+1),
		functions: make([]FunctionID, from.Functions.Len()+1),
		lines:     make([]LineID, from.Lines.Len()+1),
		frames:    make([]FrameID, from.Frames.Len()+1),
		stacks:    make([]StackID, from.Stacks.Len()+1),
		labels:    make([]LabelsID, from.Labels.Len()+1),
	}
}

func place[T comparable, ID ~uint32](t *Translator, p *Pool[T, ID], item T) ID {
	if t.insert {
		return p.Intern(item)
	}
	return p.lookup(item)
}

// remember returns memo[id], which it first sets from translate.
func remember[ID ~uint32](memo []ID, id ID, translate func() ID) ID {
	if id != 0 && memo[id] == 0 {
		memo[id] = translate()
	}
	return memo[id]
}

func (t *Translator) text(id StringID) StringID {
	return remember(t.strings, id, func() StringID { return place(t, &t.to.Strings, t.from.Strings.At(id)) })
}

func (t *Translator) function(id FunctionID) FunctionID {
	return remember(t.functions, id, func() FunctionID {
		f := t.from.Functions.At(id)
		f.Name, f.SystemName, f.File = t.text(f.Name), t.text(f.SystemName), t.text(f.File)
		return place(t, &t.to.Functions, f)
	})
}

// Mapping translates a mapping.
func (t *Translator) Mapping(id MappingID) MappingID {
	if id == 0 {
		return 0
	}
	m := t.from.Mappings.At(id)
	m.File, m.BuildID = t.text(m.File), t.text(m.BuildID)
	return place(t, &t.to.Mappings, m)
}

func (t *Translator) line(id LineID) LineID {
	return remember(t.lines, id, func() LineID {
		l := t.from.Lines.At(id)
		l.InlinedInto, l.Function = t.line(l.InlinedInto), t.function(l.Function)
		return place(t, &t.to.Lines, l)
	})
}

func (t *Translator) frame(id FrameID) FrameID {
	return remember(t.frames, id, func() FrameID {
		f := t.from.Frames.At(id)
		f.Mapping, f.Innermost, f.Category = t.Mapping(f.Mapping), t.line(f.Innermost), t.text(f.Category)
		return place(t, &t.to.Frames, f)
	})
}

// Stack translates a stack.
func (t *Translator) Stack(id StackID) StackID {
	return remember(t.stacks, id, func() StackID {
		s := t.from.Stacks.At(id)
		if s = (Stack{Caller: t.Stack(s.Caller), Frame: t.frame(s.Frame)}); t.insert {
			return t.to.Stacks.Intern(s)
		}
		return t.to.Stacks.lookup(s)
	})
}

// Labels translates a label set.
func (t *Translator) Labels(id LabelsID) LabelsID {
	return remember(t.labels, id, func() LabelsID {
		l := t.from.Labels.At(id)
		l.Rest, l.Key, l.Text = t.Labels(l.Rest), t.text(l.Key), t.text(l.Text)
		return place(t, &t.to.Labels, l)
	})
}
