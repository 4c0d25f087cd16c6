package calendar

import (
	"encoding/json"
	"time"
)

// storedWindow is a Window with its zone's name.
type storedWindow struct {
	Destination string         `json:"destination,omitempty"`
	From        time.Duration  `json:"from"`
	Until       time.Duration  `json:"until"`
	Days        []time.Weekday `json:"days,omitempty"`
	Zone        string         `json:"zone"`
}

// MarshalJSON gives the form in which a process tells reports of its windows.
func (w Window) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedWindow{w.Destination, w.From, w.Until, w.Days, w.Zone.String()})
}

// UnmarshalJSON reads what MarshalJSON gave.
func (w *Window) UnmarshalJSON(text []byte) error {
	var stored storedWindow
	if err := json.Unmarshal(text, &stored); err != nil {
		return err
	}
	zone, err := time.LoadLocation(stored.Zone)
	*w = Window{stored.Destination, stored.From, stored.Until, stored.Days, zone}
	return err
}
