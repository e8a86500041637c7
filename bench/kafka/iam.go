package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/twmb/franz-go/pkg/sasl"
	msk "github.com/twmb/franz-go/pkg/sasl/aws"
)

// newIAMMechanism returns the AWS_MSK_IAM mechanism, using the AWS SDK's credential chain and the JAAS options of MSK's
// IAMLoginModule. The SDK's errors are not wrapped, because they can quote a credentials file or the output of
// credential_process.
func newIAMMechanism(options map[string]string, knownSecrets secretSet) (sasl.Mechanism, error) {
	// A SASL session expires with its credentials, so re-authentication must get new ones.
	setExpiryWindow := func(cache *aws.CredentialsCacheOptions) { cache.ExpiryWindow = 5 * time.Minute }
	awsConfig, err := config.LoadDefaultConfig(context.Background(),
		config.WithSharedConfigProfile(options["awsProfileName"]), config.WithCredentialsCacheOptions(setExpiryWindow), config.WithLogger(logging.Nop{}))
	if err != nil {
		return nil, errors.New("cannot load the AWS configuration: check that the profile in awsProfileName or AWS_PROFILE exists, with `aws configure list`")
	}
	if key := options["awsRoleAccessKeyId"]; key != "" {
		awsConfig.Credentials = credentials.NewStaticCredentialsProvider(key, options["awsRoleSecretAccessKey"], options["awsRoleSessionToken"])
	}
	provider := awsConfig.Credentials
	if role := options["awsRoleArn"]; role != "" {
		awsConfig.Region = cmp.Or(options["awsStsRegion"], awsConfig.Region, "aws-global")
		provider = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(awsConfig), role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(options["awsRoleSessionName"], "ackbench")
			if id := options["awsRoleExternalId"]; id != "" {
				o.ExternalID = &id
			}
		}), setExpiryWindow)
	}

	var hasSucceeded atomic.Bool
	return msk.ManagedStreamingIAM(func(ctx context.Context) (msk.Auth, error) {
		retrieved, err := provider.Retrieve(ctx)
		if err != nil {
			const problem = "no AWS credentials could be loaded: check them, and any role to assume, with `aws sts get-caller-identity`"
			if hasSucceeded.Load() {
				return msk.Auth{}, transientCredentialsError(problem)
			}
			return msk.Auth{}, errors.New(problem)
		}
		hasSucceeded.Store(true)
		knownSecrets.add(retrieved.AccessKeyID, retrieved.SecretAccessKey, retrieved.SessionToken)
		return msk.Auth{AccessKey: retrieved.AccessKeyID, SecretKey: retrieved.SecretAccessKey, SessionToken: retrieved.SessionToken, UserAgent: "ackbench"}, nil
	}), nil
}
