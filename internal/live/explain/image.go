package explain

import (
	"slices"
	"strings"

	"github.com/hookorder/hookorder/internal/live/kube"
)

var _ = register(&Kind{
	Reason:      "image",
	Says:        cannotStart,
	Rank:        blocked,
	Rules:       []string{"late-dependency"},
	InContainer: (*look).unpulled,
})

// passingPullErrors are the words of a registry or a kubelet that is only busy.
var passingPullErrors = []string{
	"toomanyrequests", "too many requests", "rate limit", "rate exceeded", "qps exceeded",
	"service unavailable", "bad gateway", "gateway time",
}

func (l *look) unpulled(c *Container) []Cause {
	why, waits := c.waitsFor("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable", "SignatureValidationFailed")
	if !waits {
		return nil
	}
	_, backsOff := c.waitsFor("ImagePullBackOff")
	if _, rest, found := strings.Cut(why, "ErrImagePull: "); found {
		why = rest
	} else if e := l.warning(c.Pod, "Failed"); backsOff && e != nil && strings.HasPrefix(e.Message, "Failed to pull") {
		why = e.Message
	}
	image := c.Status.Image
	if at := strings.LastIndex(why, image+`": `); at >= 0 { // each layer of the runtime names the image again
		why = why[at+len(image+`": `):]
	}
	found := cause("the image %s cannot be pulled: %s", image, why).keyed(image, ByPerson)
	if slices.ContainsFunc(passingPullErrors, func(words string) bool { return strings.Contains(strings.ToLower(why), words) }) {
		return one(found.keyed(image, ByItself))
	}
	for _, pull := range c.Pod.Spec.ImagePullSecrets {
		if l.isAbsent(kube.Secret.Named(c.Pod.Namespace, pull.Name)) {
			found = found.and("Its pull Secret %s does not exist.", pull.Name).keyed(image, ByOthers)
		}
	}
	return one(found)
}
