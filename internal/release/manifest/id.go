package manifest

// An ID names an object as its manifest does. It keeps none of the object alive.
type ID struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (id ID) String() string { return id.Kind + "/" + id.Name }

// ID returns the object's.
func (o *Object) ID() ID { return ID{o.Kind, o.Namespace, o.DisplayName()} }
